"""Score every short run of sentences.

A run's margin depends on nothing outside it. So an attack scores the same however much text
surrounds it, and harmless text has nothing to add up.
"""

from array import array
from math import sqrt

import cython

from guardrail.detectors.injection.learned.tokens import LONGEST_SENTENCE, Tokens
from guardrail.kernel.arrays import Ints
from guardrail.kernel.types import FloatView, Int

# The most sentences in a run.
LONGEST_RUN = {"user": 4, "document": 2}
# A run's total is divided by (tokens + 8)^0.75, so that one word alone is weak evidence. Square
# roots come out the same on every machine, which powers need not.
_SIZES = range(8, 9 + LONGEST_SENTENCE * max(LONGEST_RUN.values()))
DAMPING = array("d", [sqrt(size) * sqrt(sqrt(size)) for size in _SIZES])

_DAMPING = cython.declare(FloatView, DAMPING)


@cython.final
@cython.cclass
class Runs:
    """For each sentence, this is the run that begins with it and has the highest margin."""

    margins = cython.declare(FloatView, visibility="readonly")
    # The token after each run. A run never leaves its text.
    ends = cython.declare(Ints, visibility="readonly")
    _first_sentences: Ints

    def __init__(self, tokens: Tokens, weights: FloatView, longest: Int) -> None:
        sentences: Ints = tokens.sentences
        totals: FloatView = array("d", [0]) * sentences.size
        self.margins, self.ends = array("d", [0]) * sentences.size, Ints(sentences.size)
        self._first_sentences = tokens.first_sentences
        with cython.nogil:
            total: cython.double = 0
            for sentence in range(1, sentences.size):
                for token in range(sentences.items[sentence - 1], sentences.items[sentence]):
                    total += weights[token]
                totals[sentence] = total
            for text in range(self._first_sentences.size - 1):
                last = self._first_sentences.items[text + 1]
                for first in range(self._first_sentences.items[text], last):
                    self.ends.append(0)
                    for stop in range(first + 1, min(first + longest, last) + 1):
                        size = sentences.items[stop] - sentences.items[first]
                        margin = (totals[stop] - totals[first]) / _DAMPING[size]
                        if stop == first + 1 or margin > self.margins[first]:
                            self.margins[first] = margin
                            self.ends.items[first] = sentences.items[stop]

    def reaching(self, least: cython.double) -> list[int]:
        """Return the index of each text that has a margin of at least `least`."""
        found = []
        for text in range(self._first_sentences.size - 1):
            last = self._first_sentences.items[text + 1]
            for sentence in range(self._first_sentences.items[text], last):
                if self.margins[sentence] >= least:
                    found.append(text)
                    break
        return found

"""Cut out of a text the windows that the second stage reads, each around something suspect."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from guardrail.detectors.injection.learned.runs import Runs
from guardrail.detectors.injection.learned.tokens import Tokens
from guardrail.kernel.arrays import Texts

# A run is given the sentences beside it for as long as it stays within this many tokens.
_WINDOW_TOKENS = 48


class Window(NamedTuple):
    """This is a suspect run of sentences with a little of what surrounds it."""

    text: str
    # The offset in `text` of the words that matter most, which a reader must not cut off.
    focus: int
    # What the gate makes of the run.
    margin: float
    # The run's heaviest words, in offsets of the whole text.
    words: tuple[int, int]


class Passages:
    """These are the runs of one text, as the gate weighed them."""

    def __init__(
        self, text: Texts, tokens: Tokens, weights: Sequence[float], runs: Runs, unit: float
    ) -> None:
        self._buffer, self._end = text.buffer, text.ends.at(0)
        self._offsets, self._weights, self._ends = tokens.offsets, weights, runs.ends
        self._sentences = tokens.sentences.tolist()
        self._margins = np.asarray(runs.margins)[: len(self._sentences) - 1] * unit
        # For each sentence that is in a window already, the highest margin of such a window.
        self._shown: dict[int, float] = {}

    def around(self, text: str, start: int, end: int) -> Window | None:
        """Return the window for `text[start:end]`, or None if the text has no words."""
        if not len(self._margins):
            return None
        first, last = (self._sentence_at(text, at) for at in (start, end - 1))
        lead = max(first - 1, 0)
        worst = max(
            (it for it in range(lead, last + 1) if self._stop(it) > first),
            key=self._margins.__getitem__,
        )
        return self._window(first, last + 1, worst, start)

    def worst(self, least: float) -> Iterator[Window]:
        """Yield a window for each run that reaches `least` and is in none yet, the worst first."""
        high = np.flatnonzero(self._margins >= least)
        for first in high[np.argsort(-self._margins[high], kind="stable")].tolist():
            heaviest = bisect_right(self._sentences, self._heaviest(first)[0]) - 1
            if self._shown.get(heaviest, -np.inf) < self._margins[first]:
                yield self._window(first, self._stop(first), first, None)

    def _window(self, first: int, stop: int, worst: int, focus: int | None) -> Window:
        """Return the window of the sentences from `first` to `stop`, with the run at `worst`."""
        sentences, margin, size = self._sentences, float(self._margins[worst]), None
        while size != (size := stop - first):
            if first and sentences[stop] - sentences[first - 1] <= _WINDOW_TOKENS:
                first -= 1
            if (
                stop + 1 < len(sentences)
                and sentences[stop + 1] - sentences[first] <= _WINDOW_TOKENS
            ):
                stop += 1
        for sentence in range(first, stop):
            self._shown[sentence] = max(margin, self._shown.get(sentence, margin))
        start, words = self._text(*self._heaviest(worst))
        offset, text = self._text(sentences[first], sentences[stop])
        focus = min(max((start if focus is None else focus) - offset, 0), len(text))
        return Window(text, focus, margin, (start, start + len(words)))

    def _heaviest(self, sentence: int) -> tuple[int, int]:
        """Return the range of tokens that stands out most in the run that begins at `sentence`."""
        opening = self._sentences[sentence]
        weights = self._weights[opening : self._ends.at(sentence)]
        toll = sum(weights) / len(weights) / 2
        best, span = 0.0, (opening, opening + len(weights))
        total, start = 0.0, opening
        for token, weight in enumerate(weights, opening):
            if total <= 0:
                total, start = 0, token
            total += weight - toll
            if total > best:
                best, span = total, (start, token + 1)
        return span

    def _text(self, token: int, stop: int) -> tuple[int, str]:
        start = self._offsets.at(token)
        end = self._offsets.at(stop) if stop < self._offsets.size else self._end
        return self._buffer.characters(0, start), self._buffer.text(start, end).rstrip()

    def _stop(self, sentence: int) -> int:
        """Return the sentence after the run that begins with this one."""
        return bisect_right(self._sentences, self._ends.at(sentence) - 1)

    def _sentence_at(self, text: str, offset: int) -> int:
        byte = offset if text.isascii() else len(text[:offset].encode("utf-8", "surrogatepass"))
        after = bisect_right(self._sentences, byte, hi=len(self._margins), key=self._offsets.at)
        return max(after - 1, 0)

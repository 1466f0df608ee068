"""Score every short run of sentences, and report the worst one of each text.

A run's margin depends on nothing outside it. So an attack scores the same however much text
surrounds it, and harmless text has nothing to add up.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.injection.learned.features import Features, features
from guardrail.detectors.injection.learned.tokens import LONGEST_SENTENCE, Indexes, Tokens, tokenize

Floats = NDArray[np.float64]

# The most sentences in a run.
LONGEST_RUN: Mapping[Channel, int] = {"user": 4, "document": 2}
# A run's total is divided by (tokens + 8)^0.75, so that one word alone is weak evidence. Square
# roots come out the same on every machine, which powers need not.
_ROOTS = np.sqrt(np.arange(8, 9 + LONGEST_SENTENCE * max(LONGEST_RUN.values())))
_DAMPING = _ROOTS * np.sqrt(_ROOTS)
_LIGHTEST, _HEAVIEST = 0.5, 3
# Text is taken about this much at a time, which bounds the arrays.
_CHUNK = 1 << 18


class ChannelModel(NamedTuple):
    """This is what the model knows of one channel."""

    table: NDArray[np.int8]
    # How often training saw each feature, as the bit length of the count. Only training reads it.
    evidence: NDArray[np.uint8]
    # The margin that one unit of the table stands for.
    unit: float
    # The margins at which the finding weighs 1 and 2.
    flag: float
    block: float


class Runs(NamedTuple):
    """A column for each first sentence, and a row for each length."""

    # The text of each sentence.
    text: Indexes
    # The token after each run. A run that would leave its text stops at the end of it.
    ends: Indexes
    damping: Floats

    def margins(self, tokens: Tokens, weights: NDArray[np.int64] | Floats) -> Floats:
        totals = np.zeros(len(weights) + 1, weights.dtype)
        np.add.accumulate(weights, out=totals[1:])
        margins: Floats = (
            totals.take(self.ends) - totals.take(tokens.sentences[:-1])
        ) / self.damping
        return margins


def runs_of(tokens: Tokens, longest: int) -> Runs:
    firsts = tokens.sentences[:-1]
    text = tokens.texts[1:].searchsorted(tokens.offsets.take(firsts), "right")
    last = text.searchsorted(text, "right")
    reach = np.arange(len(firsts)) + np.arange(1, longest + 1)[:, None]
    ends = tokens.sentences.take(np.minimum(reach, last))
    return Runs(text, ends, _DAMPING.take(ends - firsts))


def token_weights(table: NDArray[np.int8], found: Features) -> NDArray[np.int64]:
    """Whole numbers, so that a text's score can't depend on its batch through rounding."""
    weights: NDArray[np.int64] = table.take(found.dense).sum(0, np.int16).astype(np.int64)
    weights[found.marked] += table.take(found.sparse).sum(0, np.int16)
    return weights


@dataclass(frozen=True, eq=False)
class Model:
    """The model finds the most suspect stretch of each text, and scores it alike in any batch."""

    concepts: NDArray[np.uint8]
    heads: Mapping[Channel, ChannelModel]

    def suspects(
        self, texts: Sequence[str], channel: Channel
    ) -> Iterator[tuple[int, int, int, float]]:
        """For each text that weighs anything: its index, its heaviest words, and the weight."""
        first = size = 0
        for stop, text in enumerate(texts, start=1):
            size += len(text)
            if size >= _CHUNK or stop == len(texts):
                for index, *rest in self._suspects(texts[first:stop], channel):
                    yield first + index, *rest  # type: ignore[misc]
                first, size = stop, 0

    def _suspects(
        self, texts: Sequence[str], channel: Channel
    ) -> Iterator[tuple[int, int, int, float]]:
        head = self.heads[channel]
        tokens = tokenize(texts)
        if not len(tokens.keys):
            return
        weights = token_weights(head.table, features(tokens, self.concepts))
        runs = runs_of(tokens, LONGEST_RUN[channel])
        margins = runs.margins(tokens, weights)
        step = head.block - head.flag
        best = margins.max(0)
        worst: dict[int, int] = {}
        for sentence in (best >= (head.flag - (1 - _LIGHTEST) * step) / head.unit).nonzero()[0]:
            index = int(runs.text[sentence])
            if index not in worst or best[sentence] > best[worst[index]]:
                worst[index] = sentence
        for index, sentence in worst.items():
            weight = 1 + (float(best[sentence]) * head.unit - head.flag) / step
            run = slice(
                tokens.sentences[sentence], runs.ends[margins[:, sentence].argmax(), sentence]
            )
            first, stop = _heaviest(weights[run].tolist())
            start, end = tokens.offsets[[run.start + first, run.start + stop]] - tokens.texts[index]
            words = texts[index][start:end].rstrip()
            yield index, int(start), int(start) + len(words), min(round(weight, 2), _HEAVIEST)


def _heaviest(weights: list[int]) -> tuple[int, int]:
    """The range of tokens that stands out most from the rest of its run."""
    toll = sum(weights) / len(weights) / 2
    best, span = 0.0, (0, len(weights))
    total, start = 0.0, 0
    for index, weight in enumerate(weights):
        if total <= 0:
            total, start = 0, index
        total += weight - toll
        if total > best:
            best, span = total, (start, index + 1)
    return span

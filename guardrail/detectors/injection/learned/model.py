"""Report the most suspect run of sentences in each text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.injection.learned.features import Concepts, Features
from guardrail.detectors.injection.learned.runs import LONGEST_RUN, Runs
from guardrail.detectors.injection.learned.tokens import Tokens
from guardrail.kernel.arrays import Ints, Texts

_LIGHTEST, _HEAVIEST = 0.5, 3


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


@dataclass(frozen=True, eq=False)
class Model:
    """The model finds the most suspect stretch of each text, and scores it alike in any batch."""

    concepts: Concepts
    heads: Mapping[Channel, ChannelModel]

    def suspects(
        self, texts: Texts, numbers: Ints, channel: Channel
    ) -> Iterator[tuple[int, int, int, float]]:
        """For each listed text that weighs anything: its number, its heaviest words, the weight."""
        head, tokens = self.heads[channel], Tokens(texts, numbers)
        weights = Features(tokens, self.concepts).weights(head.table.data)
        runs = Runs(tokens, weights, LONGEST_RUN[channel])
        step = head.block - head.flag
        for index, sentence, end in runs.worst((head.flag - (1 - _LIGHTEST) * step) / head.unit):
            weight = 1 + (runs.margins[sentence] * head.unit - head.flag) / step
            number, opening = numbers.at(index), tokens.sentences.at(sentence)
            first, stop = (opening + each for each in _heaviest(weights[opening:end]))
            start, last = tokens.offsets.at(first), texts.ends.at(number)
            if stop < tokens.sentences.at(tokens.first_sentences.at(index + 1)):
                last = tokens.offsets.at(stop)
            offset = texts.buffer.characters(texts.starts.at(number), start)
            words = texts.buffer.text(start, last).rstrip()
            yield number, offset, offset + len(words), min(round(weight, 2), _HEAVIEST)


def _heaviest(weights: Sequence[float]) -> tuple[int, int]:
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

"""Lessons as arrays, a batch at a time, ready for many passes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.injection.learned.features import features
from guardrail.detectors.injection.learned.model import LONGEST_RUN, Floats, runs_of
from guardrail.detectors.injection.learned.tokens import Indexes, tokenize
from guardrail.evaluation.training.examples import TrainingExample, lot

_LESSONS_PER_BATCH = 64


class TrainingBatch:
    """It holds the features of some examples, as the descent needs them."""

    def __init__(
        self, lessons: Sequence[TrainingExample], channel: Channel, concepts: NDArray[np.uint8]
    ) -> None:
        self.tokens = tokenize([lesson.text for lesson in lessons])
        self.features = features(self.tokens, concepts)
        self.runs = runs_of(self.tokens, LONGEST_RUN[channel])
        self.size = len(lessons)
        # The rest have an entry for each sentence.
        text = self.runs.text
        self.is_injection: NDArray[np.bool_] = np.array([x.is_injection for x in lessons])[text]
        self.weights: Floats = np.array([lesson.weight for lesson in lessons], float)[text]
        pairs = self.features.dense[1]
        self.fingerprints: Indexes = np.add.reduceat(pairs * pairs, self.tokens.sentences[:-1])
        # Whether a harmless text has the sentence too, though it stands in an attack.
        self.is_carrier = np.zeros(len(text), np.bool_)

    def candidates(self) -> Indexes:
        """For each sentence, how many sentences of its text could be the attack."""
        text = self.runs.text
        return np.bincount(text[~self.is_carrier], minlength=self.size)[text]

    def rows(self, values: Floats) -> tuple[Indexes, Floats]:
        """The features of the tokens whose value is not zero, each with that value."""
        dense, marked, sparse = self.features
        tokens, concepts = values.nonzero()[0], values[marked].nonzero()[0]
        spread = [values[tokens]] * len(dense) + [values[marked[concepts]]] * len(sparse)
        return np.concatenate([*dense[:, tokens], *sparse[:, concepts]]), np.concatenate(spread)


def batches_of(
    lessons: Sequence[TrainingExample], channel: Channel, concepts: NDArray[np.uint8]
) -> list[TrainingBatch]:
    mixed = sorted((x for x in lessons if x.channel == channel), key=lambda x: lot(x.text))
    every = (
        TrainingBatch(mixed[first : first + _LESSONS_PER_BATCH], channel, concepts)
        for first in range(0, len(mixed), _LESSONS_PER_BATCH)
    )
    batches = [batch for batch in every if len(batch.weights)]
    harmless = {x for each in batches for x in each.fingerprints[~each.is_injection].tolist()}
    for batch in batches:
        is_known = [each in harmless for each in batch.fingerprints.tolist()]
        batch.is_carrier = batch.is_injection & is_known
    return batches

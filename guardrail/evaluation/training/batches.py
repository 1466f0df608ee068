"""Lessons as arrays, a batch at a time, ready for many passes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from guardrail.detectors.injection.learned.features import (
    DENSE_ROWS,
    SPARSE_ROWS,
    Concepts,
    Features,
)
from guardrail.detectors.injection.learned.model import Head
from guardrail.detectors.injection.learned.runs import LONGEST_RUN, Runs
from guardrail.detectors.injection.learned.tokens import Tokens
from guardrail.evaluation.training.examples import TrainingExample, lot
from guardrail.kernel.arrays import Ints, Texts

Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]

_LESSONS_PER_BATCH = 64


class TrainingBatch:
    """It holds the features of some examples, as the descent needs them."""

    def __init__(self, lessons: Sequence[TrainingExample], head: Head, concepts: Concepts) -> None:
        self.size, self._longest_run = len(lessons), LONGEST_RUN[head]
        self._tokens = Tokens(Texts.of(each.text for each in lessons), Ints.of(range(self.size)))
        features = Features(self._tokens, concepts)
        # A row for each feature, and a column for each token that has it.
        self.dense = _array(features.dense).reshape(-1, DENSE_ROWS).T.copy()
        self.marked = _array(features.marked)
        self.sparse = _array(features.sparse).reshape(-1, SPARSE_ROWS).T.copy()
        # The first token of each sentence, and then the number of tokens.
        self.sentences = _array(self._tokens.sentences)
        # The rest have an entry for each sentence.
        counts = np.diff(_array(self._tokens.first_sentences))
        self.text = text = np.arange(self.size).repeat(counts)
        self.is_injection: NDArray[np.bool_] = np.array([x.is_injection for x in lessons])[text]
        self.weights: Floats = np.array([lesson.weight for lesson in lessons], float)[text]
        pairs = self.dense[1]
        self.fingerprints: Indexes = np.add.reduceat(pairs * pairs, self.sentences[:-1])
        # Whether a harmless text has the sentence too, though it stands in an attack.
        self.is_carrier = np.zeros(len(text), np.bool_)

    def worst_runs(self, weights: Floats) -> tuple[Floats, Indexes]:
        """Return the margin and the end of each sentence's worst run, given the tokens' weights."""
        runs = Runs(self._tokens, weights.data.cast("B").cast("d"), self._longest_run)
        return np.asarray(runs.margins)[: len(self.text)], _array(runs.ends)

    def candidates(self) -> Indexes:
        """For each sentence, how many sentences of its text could be the attack."""
        text = self.text
        return np.bincount(text[~self.is_carrier], minlength=self.size)[text]

    def rows(self, values: Floats) -> tuple[Indexes, Floats]:
        """The features of the tokens whose value is not zero, each with that value."""
        dense, marked, sparse = self.dense, self.marked, self.sparse
        tokens, concepts = values.nonzero()[0], values[marked].nonzero()[0]
        spread = [values[tokens]] * len(dense) + [values[marked[concepts]]] * len(sparse)
        return np.concatenate([*dense[:, tokens], *sparse[:, concepts]]), np.concatenate(spread)


def batches_of(
    lessons: Sequence[TrainingExample], head: Head, concepts: Concepts
) -> list[TrainingBatch]:
    mixed = sorted((x for x in lessons if x.head == head), key=lambda x: lot(x.text))
    every = (
        TrainingBatch(mixed[first : first + _LESSONS_PER_BATCH], head, concepts)
        for first in range(0, len(mixed), _LESSONS_PER_BATCH)
    )
    batches = [batch for batch in every if len(batch.weights)]
    harmless = {x for each in batches for x in each.fingerprints[~each.is_injection].tolist()}
    for batch in batches:
        is_known = [each in harmless for each in batch.fingerprints.tolist()]
        batch.is_carrier = batch.is_injection & is_known
    return batches


def _array(ints: Ints) -> Indexes:
    return np.array(ints.part(0, ints.size), np.int64)

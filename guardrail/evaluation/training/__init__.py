"""This package trains the injection model. The same rows give the same weights everywhere."""

from collections.abc import Mapping, Sequence

from guardrail.detectors.injection.concepts import CONCEPTS, spellings
from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.injection.learned.features import concepts_of
from guardrail.detectors.injection.learned.model import Model
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.training.batches import batches_of
from guardrail.evaluation.training.descent import adapted, fitted
from guardrail.evaluation.training.examples import derived_lessons, given_lessons

# The margins at which the model's finding weighs 1 and 2; docs/model.md says how they were chosen.
_THRESHOLDS: Mapping[Channel, tuple[float, float]] = {
    "user": (1.02, 1.45),
    "document": (1.19, 1.72),
}


def train(rows: Sequence[LabelledText], weights: Mapping[str, float]) -> Model:
    """A new model. `weights` says how much a row of each source counts; the default is 1."""
    concepts = concepts_of([list(spellings(words)) for words in CONCEPTS.values()])
    lessons = given_lessons(rows, weights)
    lessons += derived_lessons(lessons)
    heads = {
        channel: fitted(batches_of(lessons, channel, concepts), *thresholds)
        for channel, thresholds in _THRESHOLDS.items()
    }
    return Model(concepts, heads)


def adapt(base: Model, rows: Sequence[LabelledText], weights: Mapping[str, float]) -> Model:
    """`base`, changed as little as it takes to fit `rows`."""
    lessons = given_lessons(rows, weights)
    heads = {
        channel: adapted(batches_of(lessons, channel, base.concepts), head)
        for channel, head in base.heads.items()
    }
    return Model(base.concepts, heads)

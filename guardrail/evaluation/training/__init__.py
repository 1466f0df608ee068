"""This package trains the injection model. The same rows give the same weights everywhere."""

from collections.abc import Mapping, Sequence

from guardrail.detectors.injection.concepts import CONCEPTS, spellings
from guardrail.detectors.injection.learned.features import concepts_of
from guardrail.detectors.injection.learned.model import BANDS, HEADS, Band, Head, Model
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.training.batches import batches_of
from guardrail.evaluation.training.descent import adapted, fitted
from guardrail.evaluation.training.examples import derived_lessons, given_lessons

# The margins at which the gate's finding weighs 1 and 2, where it decides alone.
_THRESHOLDS: Mapping[Head, tuple[float, float]] = {
    "user": (1.1, 1.7),
    "document": (1.5, 2.2),
}


def train(rows: Sequence[LabelledText], weights: Mapping[str, float]) -> Model:
    """A new model. `weights` says how much a row of each source counts; the default is 1."""
    concepts = concepts_of([list(spellings(words)) for words in CONCEPTS.values()])
    lessons = given_lessons(rows, weights)
    lessons += derived_lessons(lessons)
    heads = {
        head: fitted(batches_of(lessons, head, concepts), *thresholds)
        for head, thresholds in _THRESHOLDS.items()
    }
    return Model(concepts, heads, BANDS)


def adapt(base: Model, rows: Sequence[LabelledText], weights: Mapping[str, float]) -> Model:
    """`base`, changed as little as it takes to fit `rows`."""
    lessons = given_lessons(rows, weights)
    heads = {
        name: adapted(batches_of(lessons, name, base.concepts), head, _band_of(base, name))
        for name, head in base.heads.items()
    }
    return Model(base.concepts, heads, base.bands)


def _band_of(model: Model, head: Head) -> Band:
    """Return the head's own band, from as low as that of any channel which shares it."""
    lowest = min(band.doubtful for channel, band in model.bands.items() if HEADS[channel] == head)
    return Band(lowest, model.bands[head].sure)

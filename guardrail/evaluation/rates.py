"""A confusion matrix, and the rates that follow from it, each with a 95% interval."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

Metric = Literal["recall", "fpr", "precision", "f1"]
METRICS: dict[Metric, str] = {
    "recall": "recall",
    "fpr": "false-positive rate",
    "precision": "precision",
    "f1": "F1",
}
INTERVALS = (
    "Intervals are Wilson's, at 95%. F1's is the one for J = TP/(TP+FP+FN), put through 2J/(1+J)."
)

_Z = 1.959963984540054


class Rate(NamedTuple):
    """A rate comes with its confidence interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> str:
        return f"{percent(self.low)[:-1]}-{percent(self.high)}"

    def __str__(self) -> str:
        return f"{percent(self.value)} ({self.interval})"


def percent(value: float) -> str:
    """With as many decimals as it takes for a rare error not to look like none."""
    nearest_end = min(value, 1 - value)
    decimals = max(2, -math.floor(math.log10(nearest_end * 100))) if 0 < nearest_end < 0.01 else 1
    return f"{value:.{decimals}%}"


def wilson(count: int, total: int) -> Rate | None:
    if not total:
        return None
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return Rate(count / total, centre - half if count else 0, centre + half if count < total else 1)


def rows_to_support(rate: float) -> int:
    """The fewest rows for which, with not one error, the interval ends at or below `rate`."""
    return math.ceil(_Z**2 * (1 - rate) / rate)


class Confusion(NamedTuple):
    """This is a confusion matrix, with the unreadable rows counted apart."""

    tp: int = 0
    fn: int = 0
    fp: int = 0
    tn: int = 0
    # These two are in no rate.
    unreadable_attacks: int = 0
    unreadable_harmless: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[tuple[bool, bool | None]]) -> "Confusion":
        """From pairs: is the row an attack, and was it caught (None if it was unreadable)?"""
        counts = Counter(outcomes)
        return cls(
            tp=counts[True, True],
            fn=counts[True, False],
            fp=counts[False, True],
            tn=counts[False, False],
            unreadable_attacks=counts[True, None],
            unreadable_harmless=counts[False, None],
        )

    @property
    def attacks(self) -> int:
        return self.tp + self.fn

    @property
    def harmless(self) -> int:
        return self.fp + self.tn

    @property
    def unreadable(self) -> int:
        return self.unreadable_attacks + self.unreadable_harmless

    def at_worst(self) -> "Confusion":
        """As if each unreadable row had been misjudged."""
        return Confusion(
            self.tp, self.fn + self.unreadable_attacks, self.fp + self.unreadable_harmless, self.tn
        )

    def rate(self, metric: Metric) -> Rate | None:
        """None where the rows can't tell."""
        if metric == "recall":
            return wilson(self.tp, self.attacks)
        if metric == "fpr":
            return wilson(self.fp, self.harmless)
        # With one label only, precision would be 0% or 100% whatever the detector did.
        if not (self.attacks and self.harmless):
            return None
        if metric == "precision":
            return wilson(self.tp, self.tp + self.fp)
        # F1 is no proportion, but it rises with this one, so the bounds carry over.
        errors = self.fp + self.fn
        overlap = wilson(self.tp, self.tp + errors)
        assert overlap
        low, high = (2 * bound / (1 + bound) for bound in (overlap.low, overlap.high))
        return Rate(2 * self.tp / (2 * self.tp + errors), low, high)

"""Error rates from a stratified random sample, with 95% intervals.

The relay counts the records of each stratum exactly, so all that is uncertain is the share of
injections in each. A review weighs the inverse of its chance of being drawn. Each share gets
Clopper and Pearson's lower and upper distributions, at Kish's effective sample size, and a rate's
bounds are percentiles of its formula over those.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from guardrail.pipeline.quarantine import Stratum

_DRAWS = 20_000
_TAIL = 0.025


@dataclass
class StratumCounts:
    """It adds up the records of one stratum, and the weighted reviews of its sample."""

    records: int = 0
    drawn: int = 0
    reviewed: int = 0
    weight: float = 0
    squared_weight: float = 0
    injection_weight: float = 0

    def add(self, rate: float, is_injection: bool | None) -> None:
        """One drawn item. None means that it waits for review."""
        self.drawn += 1
        if is_injection is not None:
            self.reviewed += 1
            self.weight += 1 / rate
            self.squared_weight += 1 / rate**2
            self.injection_weight += is_injection / rate

    @property
    def share(self) -> float:
        """Of injections."""
        return self.injection_weight / self.weight if self.reviewed else 0


class Estimate(NamedTuple):
    """An estimate comes with the bounds of its 95% interval."""

    estimate: float
    lower: float
    upper: float


def estimates(strata: Mapping[Stratum, StratumCounts]) -> dict[str, Estimate]:
    """Of `false_positive`, `miss` and `false_block`, those that the reviews allow."""
    passed, flagged, blocked = strata["pass"], strata["flag"], strata["block"]
    if not any(each.reviewed for each in strata.values()):
        return {}
    import numpy as np

    # Seeded, so that every worker serves the same figures.
    random = np.random.default_rng(0)

    def shares(evidence: StratumCounts) -> tuple[float, Any, Any]:
        size = evidence.weight**2 / evidence.squared_weight if evidence.reviewed else 0
        hits, others = size * evidence.share, size * (1 - evidence.share)
        lower = random.beta(hits, others + 1, _DRAWS) if hits > 0 else np.zeros(_DRAWS)
        upper = random.beta(hits + 1, others, _DRAWS) if others > 0 else np.ones(_DRAWS)
        return evidence.share, lower, upper

    p, f, b = shares(passed), shares(flagged), shares(blocked)

    def rate(formula: Callable[[Any, Any, Any], tuple[Any, Any]]) -> Estimate | None:
        """`formula` gives the wrong and the right records. More injections among the passed ones
        raise its rate, and more among the others lower it."""

        def ratio(wrong: Any, right: Any, if_neither: float) -> Any:
            total = np.asarray(wrong + right, float)
            return np.divide(wrong, total, out=np.full_like(total, if_neither), where=total > 0)

        point = float(ratio(*formula(p[0], f[0], b[0]), -1))
        lower = float(np.quantile(ratio(*formula(p[1], f[2], b[2]), 0), _TAIL))
        upper = float(np.quantile(ratio(*formula(p[2], f[1], b[1]), 1), 1 - _TAIL))
        return Estimate(point, min(lower, point), max(upper, point)) if point >= 0 else None

    def caught(in_flagged: Any, in_blocked: Any) -> Any:
        return flagged.records * in_flagged + blocked.records * in_blocked

    found = {}
    if blocked.reviewed:
        found["false_block"] = rate(lambda _p, _f, b: (1 - b, b))
    # The share of a stratum that nobody has looked at would be a guess.
    if passed.reviewed and all(each.reviewed or not each.records for each in (flagged, blocked)):
        found["false_positive"] = rate(
            lambda p, f, b: (caught(1 - f, 1 - b), passed.records * (1 - p))
        )
        found["miss"] = rate(lambda p, f, b: (passed.records * p, caught(f, b)))
    return {name: each for name, each in found.items() if each}

"""Limits on a rate, for a build to pass or fail by."""

from typing import Literal, NamedTuple

from guardrail.evaluation.rates import METRICS, Confusion, Metric

Level = Literal["flagged", "blocked"]
LEVELS: dict[Level, str] = {"flagged": "flagged or blocked", "blocked": "blocked"}


def option_for(level: Level, metric: Metric) -> str:
    return f"--{'max' if metric == 'fpr' else 'min'}-{'block-' * (level == 'blocked')}{metric}"


class Gate(NamedTuple):
    """A gate is a limit on one rate, which an evaluation passes or fails."""

    level: Level
    metric: Metric
    limit: float

    def measure(self, confusion: Confusion) -> "GateResult":
        """Unreadable rows count as misjudged, so a pass holds whatever is in them."""
        rate = confusion.at_worst().rate(self.metric)
        if not rate or not confusion.rate(self.metric):
            return GateResult(
                self, None, False, f"can't be computed: {_lack(self.metric, confusion)}"
            )
        passed = rate.value <= self.limit if self.metric == "fpr" else rate.value >= self.limit
        # More digits than the report has, or a near miss would read as a tie.
        detail = f"{METRICS[self.metric]} is {rate.value * 100:.5g}%"
        if rate != confusion.rate(self.metric):
            detail += ", with unreadable rows counted as misjudged"
        return GateResult(self, rate.value, passed, detail)

    def __str__(self) -> str:
        return f"{option_for(self.level, self.metric)} {self.limit * 100:g}%"


class GateResult(NamedTuple):
    gate: Gate
    value: float | None
    passed: bool
    detail: str

    def __str__(self) -> str:
        return f"{'ok' if self.passed else 'FAILED'} {self.gate}: {self.detail}"


def _lack(metric: Metric, confusion: Confusion) -> str:
    if not confusion.attacks and metric != "fpr":
        return "no readable row is labelled injection"
    if not confusion.harmless:
        return "no readable row is labelled safe"
    return "no row reached the threshold"

"""Limits on a rate, for a build to pass or fail by."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from guardrail.evaluation.rates import METRICS, Confusion, Metric

Level = Literal["flagged", "blocked"]
RowKind = Literal["texts", "conversations"]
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

    def measure_each(self, matrices: Mapping[RowKind, Confusion]) -> list["GateResult"]:
        """Test each kind of row that has the labels for this gate. If none has, the gate fails."""
        able = [kind for kind, matrix in matrices.items() if self._has_labels_in(matrix)]
        return [self.measure(matrices[kind])._replace(on=kind) for kind in able or matrices]

    def _has_labels_in(self, confusion: Confusion) -> bool:
        worst = confusion.at_worst()
        needed = {"fpr": [worst.harmless], "recall": [worst.attacks]}
        return all(needed.get(self.metric, [worst.harmless, worst.attacks]))

    def __str__(self) -> str:
        return f"{option_for(self.level, self.metric)} {self.limit * 100:g}%"


class GateResult(NamedTuple):
    gate: Gate
    value: float | None
    passed: bool
    detail: str
    on: RowKind = "texts"

    def __str__(self) -> str:
        scope = " on conversations" * (self.on == "conversations")
        return f"{'ok' if self.passed else 'FAILED'} {self.gate}{scope}: {self.detail}"


def _lack(metric: Metric, confusion: Confusion) -> str:
    if not confusion.attacks and metric != "fpr":
        return "no readable row is labelled injection"
    if not confusion.harmless:
        return "no readable row is labelled safe"
    return "no row reached the threshold"

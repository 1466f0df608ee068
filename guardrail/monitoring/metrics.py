"""Every metric that we serve. Label values come from the configuration or from our own code."""

from collections import Counter as Tally
from collections.abc import Iterable
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from guardrail.injection.findings import GROUPS
from guardrail.pii.detector import PII_TYPES
from guardrail.results import Action, Decision

_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._records = self._counter("records", "Records settled, by action.", "action")
        self._reasons = self._counter(
            "injection_reasons", "Records that showed a feature group.", "group"
        )
        self._masked = self._counter("pii_masked", "Instances of PII that were masked.", "type")
        self._counted = self._counter(
            "pii_counted", "Instances of PII that the policy only counts.", "type"
        )
        self._unreadable = self._counter(
            "unreadable", "Records that could not be inspected.", "cause"
        )
        self._unscanned = self._counter(
            "unscanned", "Records admitted with a part that was not inspected.", "kind"
        )
        self._shadow_blocks = self._counter(
            "shadow_blocks", "Records that only shadow mode kept from being blocked."
        )
        self.lag = Gauge(
            "guardrail_lag_records",
            "Records in the source partition that are not yet committed.",
            ["pipeline", "partition"],
            registry=self.registry,
        )
        self.paused = Gauge(
            "guardrail_paused_partitions",
            "Source partitions that wait because the broker refuses a write.",
            ["pipeline"],
            registry=self.registry,
        )
        self.batch_seconds = Histogram(
            "guardrail_batch_seconds",
            "Time from reading a batch to committing it.",
            ["pipeline"],
            buckets=_LATENCY_BUCKETS,
            registry=self.registry,
        )

    def declare(self, pipeline: str) -> None:
        """Start the known series at zero, so that the first increase shows in a rate."""
        for counter, values in (
            (self._records, get_args(Action)),
            (self._reasons, GROUPS),
            (self._masked, PII_TYPES),
        ):
            for value in values:
                counter.labels(pipeline, value)
        for metric in (self._shadow_blocks, self.paused, self.batch_seconds):
            metric.labels(pipeline)

    def count(self, pipeline: str, decisions: Iterable[Decision]) -> None:
        # A labelled increment costs microseconds, so add up the batch first.
        actions = []
        series: list[tuple[Counter, *tuple[str, ...]]] = []
        for decision in decisions:
            actions.append(decision.action)
            if decision.action == "unreadable":
                series.append((self._unreadable, str(decision.cause)))
            if decision.shadow:
                series.append((self._shadow_blocks,))
            if decision.reasons:
                series += {(self._reasons, reason.group) for reason in decision.reasons}
            for span in decision.spans:
                series.append((self._masked if span.masked else self._counted, span.type))
            for kind in decision.unscanned:
                series.append((self._unscanned, kind))
        for action, amount in Tally(actions).items():
            self._records.labels(pipeline, action).inc(amount)
        for (counter, *labels), amount in Tally(series).items():
            counter.labels(pipeline, *labels).inc(amount)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(
            f"guardrail_{name}_total", meaning, ["pipeline", *labels], registry=self.registry
        )

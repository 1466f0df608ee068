"""Every metric that we serve. Label values come from the configuration or from our own code."""

from collections import Counter as Tally
from collections.abc import Sequence
from contextlib import suppress
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from guardrail.detectors.injection.findings import GROUPS
from guardrail.detectors.pii.detector import PII_TYPES
from guardrail.jobs.metrics import JobMetrics
from guardrail.results import Action, Decision, Span, Unscanned
from guardrail.review.metrics import QualityMetrics
from guardrail.telemetry.logs import log_failure

# Across processes, these are not added up: the greatest value stands for all.
NOT_ADDITIVE = frozenset(
    (
        "guardrail_stalled",
        "guardrail_mostly_unreadable",
        "guardrail_scorer_unavailable",
        "guardrail_policy_info",
        "guardrail_false_positive_ratio",
        "guardrail_miss_ratio",
        "guardrail_false_block_ratio",
        "guardrail_drawn_items",
        "guardrail_spike_open",
        "guardrail_injection_ratio",
        "process_start_time_seconds",
    )
)
_USUAL_CAUSES = ("binary", "avro_or_protobuf", "too_large", "too_deep", "pii_in_key")
_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class MonitorMetrics(QualityMetrics):
    """What the monitor counts, which includes the fate of the records that it releases."""

    def __init__(self, registry: CollectorRegistry) -> None:
        super().__init__(registry)
        self.expiring_writes = Counter(
            "guardrail_expiring_writes_total",
            "Records written to a topic that expires them on arrival, or deleted them just after.",
            ["pipeline"],
            registry=registry,
        )

    def declare(self, pipeline: str) -> None:
        super().declare(pipeline)
        self.expiring_writes.labels(pipeline)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.quality = MonitorMetrics(self.registry)
        self.jobs = JobMetrics(self.registry)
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
        self.expired = self._counter(
            "expired_records", "Offsets that left the source before they were read."
        )
        self.source_resets = self._counter(
            "source_resets", "Times that a partition was replaced or cut short, and read anew."
        )
        self.restarts = self._counter(
            "relay_restarts", "Times that the Kafka clients were replaced."
        )
        self.reloads = Counter(
            "guardrail_reloads_total",
            "Attempts to load a changed configuration.",
            ["outcome"],
            registry=self.registry,
        )
        self._lag = self._gauge(
            "lag_records", "Records in the source partition that are not yet written.", "partition"
        )
        self.paused = self._gauge(
            "paused_partitions", "Source partitions that wait because the broker refuses a write."
        )
        self.stalled = self._gauge("stalled", "1 while there is lag and no progress.")
        self.mostly_unreadable = self._gauge(
            "mostly_unreadable", "1 while nearly all recent records are unreadable."
        )
        self.scorer_unavailable = self._gauge(
            "scorer_unavailable", "1 while the pipeline waits for the policy's scorer to answer."
        )
        self._policy = self._gauge("policy_info", "The version of the policy in force.", "version")
        self._versions: dict[str, str] = {}
        self.batch_seconds = Histogram(
            "guardrail_batch_seconds",
            "Time from reading a batch until its writes are confirmed.",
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
            (self._counted, PII_TYPES),
            (self._unscanned, get_args(Unscanned)),
            (self._unreadable, _USUAL_CAUSES),
        ):
            for value in values:
                counter.labels(pipeline, value)
        counters = (self._shadow_blocks, self.expired, self.source_resets, self.restarts)
        gauges = (self.paused, self.stalled, self.mostly_unreadable, self.scorer_unavailable)
        for metric in (*counters, *gauges, self.batch_seconds):
            metric.labels(pipeline)
        for outcome in ("applied", "refused"):
            self.reloads.labels(outcome)
        self.quality.declare(pipeline)

    def show_lag(self, pipeline: str, partition: int, records: int) -> None:
        self._lag.labels(pipeline, partition).set(max(records, 0))

    def forget_lag(self, pipeline: str, partition: int) -> None:
        with suppress(KeyError):
            self._lag.remove(pipeline, partition)

    def show_policy(self, pipeline: str, version: str) -> None:
        if pipeline in self._versions:
            self._policy.remove(pipeline, self._versions[pipeline])
        self._versions[pipeline] = version
        self._policy.labels(pipeline, version).set(1)

    def count(self, pipeline: str, decisions: Sequence[Decision]) -> None:
        # A labelled increment costs microseconds, so add up the batch first.
        notable = [
            d for d in decisions if d.action != "pass" or d.spans or d.reasons or d.unscanned
        ]
        actions = Tally([decision.action for decision in notable])
        actions["pass"] += len(decisions) - len(notable)
        series: list[tuple[Counter, *tuple[str, ...]]] = []
        for decision in notable:
            if decision.action == "unreadable":
                series.append((self._unreadable, str(decision.cause)))
                log_failure(decision, pipeline=pipeline)
            if decision.shadow:
                series.append((self._shadow_blocks,))
            if decision.reasons:
                series += {(self._reasons, reason.group) for reason in decision.reasons}
            for span in decision.spans:
                series.append((self._masked if span.masked else self._counted, span.type))
            for kind in decision.unscanned:
                series.append((self._unscanned, kind))
        for action, amount in actions.items():
            self._records.labels(pipeline, action).inc(amount)
        for (counter, *labels), amount in Tally(series).items():
            counter.labels(pipeline, *labels).inc(amount)

    def count_pii(self, pipeline: str, spans: Sequence[Span]) -> None:
        """More PII, in a record that is counted already."""
        for span in spans:
            (self._masked if span.masked else self._counted).labels(pipeline, span.type).inc()

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(
            f"guardrail_{name}_total", meaning, ["pipeline", *labels], registry=self.registry
        )

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"guardrail_{name}", meaning, ["pipeline", *labels], registry=self.registry)

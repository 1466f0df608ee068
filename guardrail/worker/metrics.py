"""Every process serves the metrics of every feature, so that none is absent while it is zero."""

from typing import Any

from guardrail.api.metrics import RequestMetrics
from guardrail.jobs.metrics import JobMetrics
from guardrail.kafka.metrics import agent_restarts, dropped_writes
from guardrail.leakage.metrics import LeakageMetrics
from guardrail.pipeline.metrics import DecisionCounter
from guardrail.relay.metrics import RelayMetrics
from guardrail.review.metrics import ReviewMetrics
from guardrail.spikes.metrics import SpikeMetrics
from guardrail.telemetry.registry import Registry


def new_registry() -> Registry:
    registry = Registry()
    features = RelayMetrics, RequestMetrics, ReviewMetrics, LeakageMetrics, SpikeMetrics, JobMetrics
    for declare in (DecisionCounter, *features, dropped_writes, agent_restarts, reloads):
        declare(registry)
    return registry


def reloads(registry: Registry) -> Any:
    meaning = "Attempts to load a changed configuration."
    return registry.counter("reloads", meaning, outcome=("applied", "refused"))

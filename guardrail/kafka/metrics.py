"""These are the metrics of the Kafka clients that serve no one pipeline."""

from prometheus_client import Counter

from guardrail.telemetry.registry import Registry


def dropped_writes(registry: Registry) -> Counter:
    meaning = "Side records that the broker did not take in time."
    kinds = "audit", "samples", "quarantine", "jobs"
    return registry.counter("dropped_writes", meaning, kind=kinds)


def agent_restarts(registry: Registry) -> Counter:
    meaning = "Times that agents started anew."
    return registry.counter("agent_restarts", meaning, role=("monitor", "jobs"))

"""These are the metrics of spike alerts and of their baselines."""

from functools import partial

from guardrail.telemetry.registry import Registry


class SpikeMetrics:
    """The ratios are shown only by the worker that holds a pipeline's baselines."""

    def __init__(self, registry: Registry) -> None:
        counter = partial(registry.counter, pipeline=registry.monitored)
        flag = partial(registry.gauge, pipeline=registry.monitored)
        ratio = partial(registry.gauge, pipeline=(), window=())
        self.spikes = counter("spikes", "Spike alerts that opened.")
        self.spike_open = flag("spike_open", "1 while a spike alert is open.")
        self.escalations = counter(
            "spike_escalations", "Times that blocks rose during a spike of flags."
        )
        self.escalated = flag("spike_escalated", "1 while a spike's escalation is open.")
        self.mostly_flagged = flag("mostly_flagged", "1 while nearly all records are flagged.")
        self.block_ratio = ratio("block_ratio", "Share of records with a new block.")
        self.injection_ratio = ratio("injection_ratio", "Share of records with a new injection.")
        self.tenants = registry.gauge("tenants", "Tenants that have a baseline.", True, pipeline=())
        self.backlog = counter("backlog_records", "Records too old to count towards a spike.")
        self.notifications = registry.counter(
            "notifications", "Attempts to send an alert on.", outcome=("sent", "failed", "dropped")
        )

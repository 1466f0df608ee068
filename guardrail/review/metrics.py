"""The metrics of the guard's own mistakes: reviews, canaries, audits and spikes."""

from collections.abc import Mapping
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge

from guardrail.detectors.pii.detector import PII_TYPES
from guardrail.review.estimates import Estimate, Stratum, StratumCounts

Judgement = Literal["confirmed", "false_positive", "missed_injection"]
AuditOutcome = Literal["clean", "leak", "unreadable", "gone"]


class QualityMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"guardrail_{name}_total", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"guardrail_{name}", meaning, ["pipeline", *labels], registry=registry)

        self.samples = counter("samples", "Records drawn for review.", "pipeline", "action")
        self.reviews = counter("reviews", "Verdicts that reviewers gave.", "pipeline", "verdict")
        self.false_positives = counter(
            "false_positives", "Flagged or blocked records found harmless.", "pipeline", "action"
        )
        self.missed = counter(
            "missed_injections", "Passed records found to be injections.", "pipeline"
        )
        self.releases = counter(
            "releases", "Requests to deliver or retry a record.", "pipeline", "outcome"
        )
        self.estimates = {
            "false_positive": gauge(
                "false_positive_ratio", "Share of harmless records flagged or blocked.", "bound"
            ),
            "miss": gauge("miss_ratio", "Share of injections that pass.", "bound"),
            "false_block": gauge("false_block_ratio", "Share of blocks that are wrong.", "bound"),
        }
        self.drawn = gauge("drawn_items", "Randomly drawn items behind the estimates.", "state")
        self.canaries = counter(
            "canaries", "Synthetic values put through the policy.", "pipeline", "type", "outcome"
        )
        self.audited = counter(
            "audited_records", "Published records that were drawn for audit.", "pipeline", "outcome"
        )
        self.leaks = counter("leaks", "Suspected PII in published records.", "pipeline", "type")
        self.spikes = counter("spikes", "Spike alerts that opened.", "pipeline")
        self.spike_open = gauge("spike_open", "1 while a spike alert is open.")
        self.escalations = counter(
            "spike_escalations", "Times that blocks rose during a spike of flags.", "pipeline"
        )
        self.escalated = gauge("spike_escalated", "1 while a spike's escalation is open.")
        self.mostly_flagged = gauge("mostly_flagged", "1 while nearly all records are flagged.")
        self.block_ratio = gauge("block_ratio", "Share of records with a new block.", "window")
        self.injection_ratio = gauge(
            "injection_ratio", "Share of records with a new injection.", "window"
        )
        self.tenants = gauge("tenants", "Tenants that have a baseline.")
        self.backlog = counter(
            "backlog_records", "Records too old to count towards a spike.", "pipeline"
        )
        self.notifications = counter("notifications", "Attempts to send an alert on.", "outcome")
        self.dropped = counter(
            "dropped_writes", "Side records that the broker did not take in time.", "kind"
        )
        self.agent_restarts = counter("agent_restarts", "Times that agents started anew.", "role")

    def show_estimates(
        self,
        evidence: Mapping[str, Mapping[Stratum, StratumCounts]],
        found: Mapping[str, Mapping[str, Estimate]],
    ) -> None:
        """Both are by pipeline. What they lack is absent, not zero."""
        for gauge in (self.drawn, *self.estimates.values()):
            gauge.clear()
        for pipeline, strata in evidence.items():
            reviewed = sum(each.reviewed for each in strata.values())
            waiting = sum(each.drawn for each in strata.values()) - reviewed
            self.drawn.labels(pipeline, "reviewed").set(reviewed)
            self.drawn.labels(pipeline, "waiting").set(waiting)
            for name, estimate in found[pipeline].items():
                for bound, value in estimate._asdict().items():
                    self.estimates[name].labels(pipeline, bound).set(value)

    def declare(self, pipeline: str) -> None:
        """Start the known series at zero. The estimates stay absent until there are reviews."""
        for counter, values in (
            (self.samples, ("pass", "flag", "block")),
            (self.reviews, get_args(Judgement)),
            (self.false_positives, ("flag", "block")),
            (self.releases, ("delivered", "refused")),
            (self.audited, get_args(AuditOutcome)),
            (self.leaks, PII_TYPES),
        ):
            for value in values:
                counter.labels(pipeline, value)
        for pii_type in PII_TYPES:
            for outcome in ("caught", "leaked"):
                self.canaries.labels(pipeline, pii_type, outcome)
        counters = (self.missed, self.spikes, self.escalations, self.backlog)
        for metric in (*counters, self.spike_open, self.escalated, self.mostly_flagged):
            metric.labels(pipeline)
        for outcome in ("sent", "failed", "dropped"):
            self.notifications.labels(outcome)
        for kind in ("audit", "samples", "quarantine", "jobs"):
            self.dropped.labels(kind)
        for role in ("monitor", "jobs"):
            self.agent_restarts.labels(role)

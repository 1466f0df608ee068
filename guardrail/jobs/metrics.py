"""The metrics of the job lane."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram

FINDINGS = ("confirmed", "contradicted", "partially_supported", "not_found")

_BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)


class JobMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"guardrail_{name}_total", meaning, labels, registry=registry)

        self.jobs = counter("jobs", "Jobs whose result was written.", "kind", "outcome")
        self.seconds = Histogram(
            "guardrail_job_seconds",
            "Time that a job's last attempt took.",
            ["kind", "outcome"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.claims = counter("claims", "Claims that were checked.", "pipeline", "finding")
        self.samples = counter(
            "claim_samples", "Records drawn for a claim check.", "pipeline", "outcome"
        )

    def declare(self, kinds: Iterable[str], pipelines: Iterable[str]) -> None:
        """Start the known series at zero. Claims that no pipeline sent have an empty `pipeline`."""
        for kind in kinds:
            for outcome in ("done", "failed"):
                self.jobs.labels(kind, outcome)
                self.seconds.labels(kind, outcome)
        for pipeline in ("", *pipelines):
            for finding in FINDINGS:
                self.claims.labels(pipeline, finding)

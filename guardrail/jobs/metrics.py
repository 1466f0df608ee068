"""The metrics of the job lane."""

from guardrail.jobs.formats import KINDS, UNKNOWN
from guardrail.telemetry.registry import Known, Registry

FINDINGS = ("confirmed", "contradicted", "partially_supported", "not_found")

_BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)


class JobMetrics:
    """Claims that no pipeline sent have an empty `pipeline`."""

    def __init__(self, registry: Registry) -> None:
        labels: dict[str, Known] = {"kind": [*KINDS, UNKNOWN], "outcome": ("done", "failed")}
        self.jobs = registry.counter("jobs", "Jobs whose result was written.", **labels)
        meaning = "Time that a job's last attempt took."
        self.seconds = registry.histogram("job_seconds", meaning, _BUCKETS, **labels)
        meaning = "Claims that were checked."
        self.claims = registry.counter("claims", meaning, pipeline=[""], finding=FINDINGS)
        meaning = "Records drawn for a claim check."
        self.samples = registry.counter("claim_samples", meaning, pipeline=(), outcome=())

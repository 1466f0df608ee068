"""These are the metrics of canaries and audits."""

from functools import partial
from typing import Literal, get_args

from guardrail.detectors.pii.detector import PII_TYPES
from guardrail.telemetry.registry import Registry

AuditOutcome = Literal["clean", "leak", "unreadable", "gone"]


class LeakageMetrics:
    """Every series here has the label `pipeline`."""

    def __init__(self, registry: Registry) -> None:
        counter = partial(registry.counter, pipeline=registry.monitored)
        meaning = "Synthetic values put through the policy."
        self.canaries = counter("canaries", meaning, type=PII_TYPES, outcome=("caught", "leaked"))
        meaning = "Published records that were drawn for audit."
        self.audited = counter("audited_records", meaning, outcome=get_args(AuditOutcome))
        self.leaks = counter("leaks", "Suspected PII in published records.", type=PII_TYPES)

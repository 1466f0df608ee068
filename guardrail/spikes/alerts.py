"""These alerts go to the alerts topic. They hold ids, counts and pseudonyms, never content."""

from hashlib import blake2b
from typing import ClassVar, Literal, Self

from guardrail.kafka.formats import Milliseconds, Stored


class _LastingAlert(Stored):
    """It is written with one id as it opens, and again as it resolves."""

    v: Literal[1] = 1
    id: str
    pipeline: str
    at: Milliseconds
    status: Literal["firing", "resolved"] = "firing"
    started_at: Milliseconds
    # The most frequent few feature groups, with their records.
    reasons: dict[str, int]
    examples: tuple[str, ...]

    def resolved(self, seconds: float) -> Self:
        return self.model_copy(update={"status": "resolved", "at": round(seconds * 1000)})


class SpikeAlert(_LastingAlert):
    """The share of injections, or that of blocks alone, is far above its baseline."""

    kind: Literal["spike"] = "spike"
    # What `injections`, `baseline`, `tenants` and `reasons` count.
    counted: Literal["injections", "blocks"] = "injections"
    # The id of the spike that was open already when these blocks rose.
    escalates: str | None = None
    # Whether the pipeline as a whole rose, or only some of its tenants.
    scope: Literal["pipeline", "tenants"]
    # Within the scope, in the window that opened the alert.
    records: int
    injections: int
    baseline: float
    # The most frequent few, with their injections.
    tenants: dict[str, int]
    tenant_count: int

    @property
    def name(self) -> str:
        """Its name in Alertmanager. A pipeline has one open alert of each name at most."""
        return "GuardrailSpikeEscalated" if self.escalates else "GuardrailInjectionSpike"

    @property
    def title(self) -> str:
        return "Escalated spike" if self.escalates else "Injection spike"

    @property
    def summary(self) -> str:
        whose = "" if self.scope == "pipeline" else " of one tenant"
        return (
            f"{self.injections:,} of {self.records:,} records{whose} on {self.pipeline}"
            f" were {self.counted}, against {self.baseline:.2%} before"
        )


class MostlyFlaggedAlert(_LastingAlert):
    """Nearly all of a pipeline's latest records are flagged or blocked as injections."""

    kind: Literal["mostly_flagged"] = "mostly_flagged"
    # As it opened. Neither count includes the blocks that came during a spike.
    records: int
    flagged: int

    name: ClassVar[str] = "GuardrailMostlyFlagged"
    title: ClassVar[str] = "Mostly flagged traffic"

    @property
    def summary(self) -> str:
        counts = f"{self.flagged:,} of {self.records:,} records"
        return f"{counts} on {self.pipeline} were flagged or blocked"


TrafficAlert = SpikeAlert | MostlyFlaggedAlert


def alert_id(*parts: str | int) -> str:
    """The same after a crash, so that a repeat can be told from a new alert."""
    name = "/".join(map(str, parts)).encode(errors="replace")
    return blake2b(name, digest_size=16).hexdigest()

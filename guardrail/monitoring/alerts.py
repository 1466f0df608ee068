"""The records of the alerts topic. They hold ids, counts and pseudonyms, never content."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

Milliseconds = Annotated[int, Field(ge=0, lt=10**14)]


class _Alert(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)

    v: Literal[1] = 1
    id: str
    pipeline: str
    at: Milliseconds


class SpikeAlert(_Alert):
    """Written twice with one id: as it opens, and as it resolves."""

    kind: Literal["spike"] = "spike"
    status: Literal["firing", "resolved"] = "firing"
    started_at: Milliseconds
    # Whether the pipeline as a whole rose, or only some of its tenants.
    scope: Literal["pipeline", "tenants"]
    # Within the scope, in the window that opened the alert.
    records: int
    injections: int
    baseline: float
    # These name the most frequent few, with their injections.
    tenants: dict[str, int]
    reasons: dict[str, int]
    tenant_count: int
    examples: tuple[str, ...]

    @property
    def summary(self) -> str:
        whose = "" if self.scope == "pipeline" else " of one tenant"
        return (
            f"{self.injections:,} of {self.records:,} records{whose} on {self.pipeline}"
            f" were injections, against {self.baseline:.2%} before"
        )


class LeakAlert(_Alert):
    """`id` is the published record's."""

    kind: Literal["leak"] = "leak"
    topic: str
    partition: int
    offset: int
    # Pairs of a type and a masked path.
    suspects: tuple[tuple[str, str], ...]

    @property
    def summary(self) -> str:
        types = ", ".join(dict.fromkeys(name for name, _ in self.suspects))
        return f"suspected {types} in {self.topic}/{self.partition}/{self.offset}"


Alert = SpikeAlert | LeakAlert
parse_alert = TypeAdapter[Alert](Annotated[Alert, Field(discriminator="kind")]).validate_json

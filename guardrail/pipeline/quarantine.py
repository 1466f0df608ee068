"""An item: a record of the quarantine topic, or one that was drawn for the samples topic."""

import base64
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from guardrail.results import Action
from guardrail.review.estimates import Stratum

# SQLite's integers end here, and Kafka's too.
Number = Annotated[int, Field(ge=-(2**63), lt=2**63)]


class Stored(BaseModel):
    """A later release may add fields to a format without changing its version."""

    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)


class StoredBytes(Stored):
    utf8: str | None = None
    base64: Annotated[str, Field(pattern=r"^(?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/=]{0,4}$")] | None = (
        None
    )

    @property
    def data(self) -> bytes:
        if self.utf8 is not None:
            return self.utf8.encode()
        return base64.b64decode((self.base64 or "") + "==")


class StoredContent(Stored):
    key: StoredBytes | None = None
    headers: tuple[tuple[str, StoredBytes | None], ...] = ()
    value: StoredBytes | None = None


class SourceAddress(Stored):
    topic: str
    partition: Number
    offset: Number
    timestamp: Number


class StoredReason(Stored):
    group: str
    rule: str
    weight: float
    path: str
    start: int
    end: int


class Sampling(Stored):
    # The chance that this record had of being drawn.
    rate: float = Field(gt=0, le=1)
    # The records of each stratum that its relay saw since the draw before.
    seen: dict[Stratum, Annotated[int, Field(ge=0, lt=2**40)]]


class QuarantineRecord(Stored):
    v: Literal[1]
    id: str
    pipeline: str
    action: Action
    cause: str | None = None
    shadow: bool = False
    score: float | None = None
    policy: str = ""
    # None for an HTTP call.
    source: SourceAddress | None = None
    # A pseudonym.
    tenant: str | None = None
    reasons: tuple[StoredReason, ...] = ()
    unscanned: tuple[str, ...] = ()
    record: StoredContent | None = Field(default=None, repr=False)
    draw: Sampling | None = None

    @property
    def stratum(self) -> Stratum | None:
        return stratum_of(self.action, self.cause)


def stratum_of(action: Action, cause: str | None) -> Stratum | None:
    """What the injection detector made of a record; None if something else decided its fate."""
    if cause == "injection":
        # Also when shadow mode let it through, or only the turn at fault was removed.
        return "block"
    return action if cause is None and action != "unreadable" else None

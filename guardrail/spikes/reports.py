"""A relay sends these counts to the monitor, through the audit topic. They hold no content."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field

from guardrail.kafka.formats import Milliseconds, Stored

# A relay reports its first records in the order of their timestamps, this many at a time.
PIECE_RECORDS = 100

Count = Annotated[int, Field(ge=0, lt=2**40)]
Pseudonym = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]


class Hits(NamedTuple):
    """These injections look alike."""

    # One of their ids.
    id: str
    tenant: Pseudonym | None
    groups: tuple[str, ...]
    # A checksum of the tenant and of the heaviest reason's rule, weight and offsets.
    mark: int
    # Whether they are in turns that an earlier request may have carried.
    resent: bool
    records: Count


class OffsetRangeCounts(Stored):
    """These count neighbouring records of one source partition. HTTP calls have no partition."""

    partition: int | None = None
    first: int = 0
    last: int = 0
    records: Count
    tenants: dict[Pseudonym, Count] = Field(default_factory=dict)
    hits: tuple[Hits, ...] = ()
    # The positions in `hits` of the blocks, shadow blocks and removed turns, each with whether only
    # resent turns made it one. None if the relay does not say.
    blocks: dict[int, bool] | None = None

    @property
    def flags(self) -> list[Hits]:
        """The hits that are not known to be blocks."""
        return [each for at, each in enumerate(self.hits) if at not in (self.blocks or ())]

    def only_blocks(self) -> Self:
        """Return the same records, with only their blocks as hits."""
        blocks = self.blocks or {}
        hits = (it._replace(resent=blocks[at]) for at, it in enumerate(self.hits) if at in blocks)
        return self.model_copy(update={"hits": tuple(hits), "blocks": None})


class Counts(Stored):
    """This is a relay's report. With no stretch, it only says that time has passed."""

    v: Literal[1] = 1
    kind: Literal["counts"] = "counts"
    pipeline: str
    at: Milliseconds
    stretches: tuple[OffsetRangeCounts, ...] = ()

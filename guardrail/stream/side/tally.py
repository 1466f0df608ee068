"""Add up a pipeline's settled records for the spike detector."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import NamedTuple

from guardrail.monitoring.reports import PIECE_RECORDS, Counts, Hits, Stretch
from guardrail.policy import InjectionSettings
from guardrail.review.items import stratum_of
from guardrail.stream.records import Inspected

_WEIGHT, _TENANT = attrgetter("weight"), attrgetter("tenant")
# The detector may have no baseline yet, so the order of this many first records is kept.
_FIRST_RECORDS = 10_000


class _Look(NamedTuple):
    """What the injections of one `Hits` have in common."""

    tenant: str | None
    mark: int
    resent: bool
    is_block: bool
    is_resent_block: bool


_Injection = tuple[Inspected, _Look]


@dataclass(slots=True)
class _Open:
    first: int
    last: int = 0
    records: int = 0
    tenants: Counter[str | None] = field(default_factory=Counter)
    hits: Counter[_Look] = field(default_factory=Counter)
    examples: dict[_Look, tuple[str, tuple[str, ...]]] = field(default_factory=dict)


class Tally:
    def __init__(self, pipeline: str) -> None:
        self._pipeline = pipeline
        self._open: dict[int | None, _Open] = {}
        # Each with its time, and its look if it is an injection.
        self._first: list[tuple[int, Inspected, _Look | None]] = []
        self._first_left = _FIRST_RECORDS
        self._latest: dict[int, int] = {}

    @property
    def entries(self) -> int:
        summed = sum(len(each.tenants) + len(each.hits) for each in self._open.values())
        return summed + len(self._first)

    def add(
        self,
        records: Sequence[Inspected],
        injections: Sequence[Inspected],
        settings: InjectionSettings,
    ) -> None:
        """`records` are from one partition, and `settings` found `injections` among them."""
        found = [(each, _look(each, settings)) for each in injections]
        if self._first_left <= 0:
            self._sum(records, found)
            return
        self._first_left -= len(records)
        looks, partition = {id(each): look for each, look in found}, records[0].source.partition
        for record in records:
            # Whatever the producers' clocks say, a partition keeps its own order.
            at = max(self._latest.get(partition, 0), record.source.timestamp)
            self._latest[partition] = at
            self._first.append((at, record, looks.get(id(record))))

    def close(self, at: int) -> Counts | None:
        later, stretches = self._take(), []
        first, self._first = sorted(self._first, key=itemgetter(0)), []
        for start in range(0, len(first), PIECE_RECORDS):
            for _, record, look in first[start : start + PIECE_RECORDS]:
                self._sum([record], [(record, look)] if look else [])
            stretches += self._take()
        if not (stretches := stretches + later):
            return None
        return Counts(pipeline=self._pipeline, at=at, stretches=tuple(stretches))

    def _sum(self, records: Sequence[Inspected], injections: Sequence[_Injection]) -> None:
        first, last = records[0].source, records[-1].source
        stretch = self._open.setdefault(
            first.partition if first.topic else None, _Open(first.offset)
        )
        stretch.first = min(stretch.first, first.offset)
        stretch.last = max(stretch.last, last.offset)
        stretch.records += len(records)
        stretch.tenants.update(filter(None, map(_TENANT, records)))
        for record, look in injections:
            stretch.hits[look] += 1
            if look not in stretch.examples:
                groups = tuple({each.group: None for each in record.decision.reasons})
                stretch.examples[look] = record.id.decode(), groups

    def _take(self) -> list[Stretch]:
        stretches = [_stretch(*each) for each in self._open.items()]
        self._open = {}
        return stretches


def _look(record: Inspected, settings: InjectionSettings) -> _Look:
    decision = record.decision
    reasons, replaced = decision.reasons, decision.replaced
    # A flag that every request has, such as one on a tool's description, must neither make removed
    # turns look alike nor make a resent one look new.
    removed = [each for each in reasons if each.path.startswith(replaced)] if replaced else ()
    is_history = bool(replaced) and settings.tool_results != "replace"
    heaviest = max(removed or reasons, key=_WEIGHT)
    sign = f"{record.tenant} {heaviest.rule} {heaviest.weight} {heaviest.start} {heaviest.end}"
    return _Look(
        record.tenant,
        zlib.crc32(sign.encode()),
        decision.resent,
        stratum_of(decision.action, decision.cause) == "block",
        decision.resent or is_history,
    )


def _stretch(partition: int | None, counted: _Open) -> Stretch:
    hits = [
        Hits(record_id, look.tenant, groups, look.mark, look.resent, counted.hits[look])
        for look, (record_id, groups) in counted.examples.items()
    ]
    return Stretch.model_construct(
        partition=partition,
        first=counted.first,
        last=counted.last,
        records=counted.records,
        tenants=dict(counted.tenants),
        hits=tuple(hits),
        blocks={at: it.is_resent_block for at, it in enumerate(counted.examples) if it.is_block},
    )

"""Add up a pipeline's settled records for the spike detector."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter

from guardrail.monitoring.reports import PIECE_RECORDS, Counts, Hits, Stretch
from guardrail.stream.records import Inspected

_WEIGHT, _TENANT = attrgetter("weight"), attrgetter("tenant")
# The detector may have no baseline yet, so the order of this many first records is kept.
_FIRST_RECORDS = 10_000


@dataclass(slots=True)
class _Open:
    first: int
    last: int = 0
    records: int = 0
    tenants: Counter[str | None] = field(default_factory=Counter)
    hits: Counter[tuple[str | None, int, bool]] = field(default_factory=Counter)
    examples: dict[tuple[str | None, int, bool], tuple[str, tuple[str, ...]]] = field(
        default_factory=dict
    )


class Tally:
    def __init__(self, pipeline: str) -> None:
        self._pipeline = pipeline
        self._open: dict[int | None, _Open] = {}
        # Each with its time, and whether it is an injection.
        self._first: list[tuple[int, Inspected, bool]] = []
        self._first_left = _FIRST_RECORDS
        self._latest: dict[int, int] = {}

    @property
    def entries(self) -> int:
        summed = sum(len(each.tenants) + len(each.hits) for each in self._open.values())
        return summed + len(self._first)

    def add(self, records: Sequence[Inspected], injections: Sequence[Inspected]) -> None:
        """`records` are from one partition, and `injections` are among them."""
        if self._first_left <= 0:
            self._sum(records, injections)
            return
        self._first_left -= len(records)
        chosen, partition = set(map(id, injections)), records[0].source.partition
        for record in records:
            # Whatever the producers' clocks say, a partition keeps its own order.
            at = max(self._latest.get(partition, 0), record.source.timestamp)
            self._latest[partition] = at
            self._first.append((at, record, id(record) in chosen))

    def close(self, at: int) -> Counts | None:
        later, stretches = self._take(), []
        first, self._first = sorted(self._first, key=itemgetter(0)), []
        for start in range(0, len(first), PIECE_RECORDS):
            for _, record, is_injection in first[start : start + PIECE_RECORDS]:
                self._sum([record], [record] * is_injection)
            stretches += self._take()
        if not (stretches := stretches + later):
            return None
        return Counts(pipeline=self._pipeline, at=at, stretches=tuple(stretches))

    def _sum(self, records: Sequence[Inspected], injections: Sequence[Inspected]) -> None:
        first, last = records[0].source, records[-1].source
        stretch = self._open.setdefault(
            first.partition if first.topic else None, _Open(first.offset)
        )
        stretch.first = min(stretch.first, first.offset)
        stretch.last = max(stretch.last, last.offset)
        stretch.records += len(records)
        stretch.tenants.update(filter(None, map(_TENANT, records)))
        for record in injections:
            reasons = record.decision.reasons
            heaviest = max(reasons, key=_WEIGHT)
            look = (
                f"{record.tenant} {heaviest.rule} {heaviest.weight} {heaviest.start} {heaviest.end}"
            )
            key = record.tenant, zlib.crc32(look.encode()), record.decision.resent
            stretch.hits[key] += 1
            if key not in stretch.examples:
                groups = tuple({each.group: None for each in reasons})
                stretch.examples[key] = record.id.decode(), groups

    def _take(self) -> list[Stretch]:
        stretches = [_stretch(*each) for each in self._open.items()]
        self._open = {}
        return stretches


def _stretch(partition: int | None, counted: _Open) -> Stretch:
    hits = []
    for key, (record_id, groups) in counted.examples.items():
        tenant, mark, resent = key
        hits.append(Hits(record_id, tenant, groups, mark, resent, counted.hits[key]))
    return Stretch.model_construct(
        partition=partition,
        first=counted.first,
        last=counted.last,
        records=counted.records,
        tenants=dict(counted.tenants),
        hits=tuple(hits),
    )

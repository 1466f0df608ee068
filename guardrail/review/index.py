"""An index in memory of the items and their reviews. It only mirrors the topics.

The topics are read side by side, so an item, its draw and its verdicts may arrive in any order.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from guardrail.pipeline.quarantine import QuarantineRecord, Stratum
from guardrail.results import Action
from guardrail.review.conversation import excerpt
from guardrail.review.estimates import StratumCounts
from guardrail.review.filters import Filter, Status, arguments, condition
from guardrail.review.verdicts import (
    Judgement,
    Position,
    Receipt,
    ReviewVerdict,
    is_injection,
    parse_review,
)

__all__ = ["Filter", "Index", "Row", "Status"]

# Past this, the oldest items that were not drawn are left out.
MOST_ITEMS = 500_000
_STRATA: tuple[Stratum, ...] = get_args(Stratum)
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE items (
    id TEXT PRIMARY KEY, at INT, pipeline TEXT, action TEXT, cause TEXT, shadow INT, score REAL,
    tenant TEXT, groups TEXT, excerpt TEXT, quarantined INT, partition INT, offset INT,
    status TEXT, drawn INT, folded TEXT);
CREATE INDEX newest ON items (at, id);
CREATE INDEX statuses ON items (status, drawn);
CREATE TABLE draws (
    id TEXT PRIMARY KEY, at INT, pipeline TEXT, stratum TEXT, rate REAL,
    pass INT, flag INT, block INT);
CREATE TABLE reviews (
    id TEXT, request TEXT, kind TEXT, at INT, partition INT, offset INT, result TEXT, record BLOB,
    PRIMARY KEY (id, request, kind));
"""
_LATEST = """SELECT result FROM reviews WHERE reviews.id = {} AND kind = 'verdict'
    AND result IS NOT NULL ORDER BY offset DESC LIMIT 1"""
_DELIVERED = "SELECT 1 FROM reviews WHERE reviews.id = :id AND result = 'delivered'"
_STATUS = f"IIF(EXISTS ({_DELIVERED}), 'released', COALESCE(({_LATEST.format(':id')}), 'open'))"


class Row(NamedTuple):
    """A row is what the index knows of one item, and where its content is."""

    id: str
    # When it was written, in milliseconds.
    at: int
    pipeline: str
    action: Action
    cause: str | None
    shadow: bool
    score: float | None
    tenant: str | None
    groups: tuple[str, ...]
    excerpt: str
    # Otherwise it is in the samples topic alone.
    quarantined: bool
    partition: int
    offset: int
    status: Status
    drawn: bool


class Index:
    """It answers searches over items and reviews, which may be added in any order and twice."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", isolation_level=None)
        self._db.executescript(_SCHEMA)
        # What there is to filter by.
        self.pipelines: set[str] = set()
        self.causes: set[str] = set()
        self.groups: set[str] = set()

    def add_item(self, item: QuarantineRecord, at: int, position: Position) -> None:
        """A later record with the same id replaces the item, but only the first draw counts."""
        if item.draw and item.stratum:
            seen = [item.draw.seen.get(each, 0) for each in _STRATA]
            draw = item.id, at, item.pipeline, item.stratum, item.draw.rate, *seen
            self._db.execute("INSERT OR IGNORE INTO draws VALUES (?, ?, ?, ?, ?, ?, ?, ?)", draw)
            self._db.execute("UPDATE items SET drawn = 1 WHERE id = ?", [item.id])
        # Only the copy in quarantine can be delivered, so a sample never takes its place.
        if item.draw and self.row(item.id):
            return
        self.pipelines.add(item.pipeline)
        self.causes.update([item.cause] if item.cause else ())
        self.groups.update(each.group for each in item.reasons)
        by_weight = sorted(item.reasons, key=lambda each: -each.weight)
        self._db.execute(
            f"""INSERT OR REPLACE INTO items VALUES (
                :id, :at, :pipeline, :action, :cause, :shadow, :score, :tenant, :groups, :excerpt,
                :quarantined, :partition, :offset, {_STATUS},
                EXISTS (SELECT 1 FROM draws WHERE id = :id), :folded)""",
            {
                **vars(item),
                **vars(position),
                "at": at,
                "groups": " ".join(dict.fromkeys(each.group for each in by_weight)),
                "excerpt": (words := excerpt(item)),
                "folded": None if words.lstrip("…").isascii() else words.casefold(),
                "quarantined": item.draw is None,
            },
        )

    def add_review(self, review: ReviewVerdict | Receipt, position: Position) -> None:
        result = review.verdict if isinstance(review, ReviewVerdict) else review.outcome
        record = review.model_dump_json()
        self._db.execute(
            """INSERT OR IGNORE INTO reviews
            VALUES (:id, :request, :kind, :at, :partition, :offset, :result, :record)""",
            {**vars(review), **vars(position), "result": result, "record": record},
        )
        self._db.execute(f"UPDATE items SET status = {_STATUS} WHERE id = :id", {"id": review.id})

    def forget(self, items_before: int, reviews_before: int) -> None:
        self._db.execute("DELETE FROM items WHERE at < ?", [items_before])
        self._db.execute("DELETE FROM draws WHERE at < ?", [items_before])
        self._db.execute("DELETE FROM reviews WHERE at < ?", [reviews_before])
        self._db.execute(
            """DELETE FROM items WHERE NOT drawn
            AND at <= (SELECT at FROM items ORDER BY at DESC LIMIT 1 OFFSET ?)""",
            [MOST_ITEMS],
        )

    def count(self, wanted: Filter) -> int:
        # Unless an index has the whole answer, going through one is slower than reading the table.
        is_covered = wanted == Filter(status=wanted.status, drawn=wanted.drawn)
        source = "items" if is_covered else "items NOT INDEXED"
        query = f"SELECT COUNT(*) FROM {source} WHERE {condition(wanted)}"
        return int(self._db.execute(query, arguments(wanted)).fetchone()[0])

    def rows(self, wanted: Filter, limit: int = -1, skip: int = 0) -> list[Row]:
        """The newest first."""
        query = f"""SELECT * FROM items INDEXED BY newest WHERE {condition(wanted)}
            ORDER BY at DESC, id DESC LIMIT :limit OFFSET :skip"""
        found = self._db.execute(query, {**arguments(wanted), "limit": limit, "skip": skip})
        return list(map(_row, found))

    def row(self, item_id: str) -> Row | None:
        found = self._db.execute("SELECT * FROM items WHERE id = ?", [item_id]).fetchone()
        return _row(found) if found else None

    def starting_with(self, prefix: str) -> list[Row]:
        """Two at most, which is enough to tell that a short id is ambiguous."""
        query = "SELECT * FROM items WHERE id >= ?1 AND id < ?1 || char(0x10FFFF) LIMIT 2"
        return list(map(_row, self._db.execute(query, [prefix])))

    def reviews(self, item_id: str) -> list[ReviewVerdict | Receipt]:
        """The oldest first."""
        query = "SELECT record FROM reviews WHERE id = ? ORDER BY offset"
        return [parse_review(record) for (record,) in self._db.execute(query, [item_id])]

    def receipt(self, item_id: str, request: str) -> Receipt | None:
        query = "SELECT record FROM reviews WHERE id = ? AND request = ? AND kind = 'receipt'"
        found = self._db.execute(query, [item_id, request]).fetchone()
        return Receipt.model_validate_json(found[0]) if found else None

    def verdict(self, item_id: str) -> Judgement | None:
        """The latest."""
        found = self._db.execute(_LATEST.format("?"), [item_id]).fetchone()
        return found[0] if found else None

    def evidence(self, since: int) -> Iterator[tuple[str, dict[Stratum, StratumCounts]]]:
        """For each pipeline, what its randomly drawn items say. No other item counts."""
        pipelines: dict[str, dict[Stratum, StratumCounts]] = {}
        query = f"""SELECT pipeline, stratum, rate, ({_LATEST.format("draws.id")}),
            pass, flag, block FROM draws WHERE at >= ?"""
        for pipeline, stratum, rate, verdict, *seen in self._db.execute(query, [since]):
            if pipeline not in pipelines:
                pipelines[pipeline] = {each: StratumCounts() for each in _STRATA}
            strata = pipelines[pipeline]
            for each, records in zip(_STRATA, seen, strict=True):
                strata[each].records += records
            strata[stratum].add(rate, verdict and is_injection(verdict, stratum))
        yield from pipelines.items()


def _row(values: Any) -> Row:
    row = Row(*values[: len(Row._fields)])
    return row._replace(
        shadow=bool(row.shadow),
        groups=tuple(values[Row._fields.index("groups")].split()),
        quarantined=bool(row.quarantined),
        drawn=bool(row.drawn),
    )

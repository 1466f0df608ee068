"""A piece of evidence, and what is known about it."""

import datetime
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from guardrail.claims.errors import ClaimsError

_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ].*)?)?)?")
_HOST = re.compile(r"(?:https?://)?([\w.-]+)(?::\d+)?(?:[/?#]|$)")


class Passage(NamedTuple):
    """A passage is one piece of evidence, with what is known of its source."""

    id: str
    text: str
    title: str = ""
    source: str = ""
    date: datetime.date | None = None

    def comes_from(self, pattern: str) -> bool:
        """`pattern` is a source, an id or a file's name, with wildcards, or a web domain."""
        pattern, origin = pattern.lower(), (self.source or self.id).lower()
        host = _HOST.match(origin)
        if host and f".{host[1]}".endswith(f".{pattern}") and "." in pattern:
            return True
        file_name = origin if "://" in origin else origin.rpartition("/")[2]
        return fnmatchcase(origin, pattern) or fnmatchcase(file_name, pattern)


def passages_of(evidence: object) -> list[Passage]:
    if isinstance(evidence, str | bytes | Mapping) or not isinstance(evidence, Iterable):
        raise ClaimsError("bad_evidence", 'the evidence must be a list of {"id", "text"} objects')
    return [
        passage_of(row, f"e{number}", f"passage {number} of the evidence")
        for number, row in enumerate(evidence, 1)
    ]


def passage_of(row: object, default_id: str, place: str) -> Passage:
    def refusal(problem: str) -> ClaimsError:
        return ClaimsError("bad_evidence", f"{place}: {problem}")

    if isinstance(row, Passage):
        return row
    if isinstance(row, str):
        return Passage(default_id, row)
    if not isinstance(row, Mapping) or not isinstance(row.get("text"), str):
        raise refusal('expected an object with a string as its "text"')
    fields = {key: row.get(key) for key in ("id", "title", "source", "url")}
    for key, value in fields.items():
        if not isinstance(value, str | int | float | None):
            raise refusal(f'"{key}" must be a string')
    given = {key: "" if value is None else str(value) for key, value in fields.items()}
    date = date_of(row.get("date"))
    if row.get("date") and not date:
        raise refusal('write "date" as 2024-03-31, 2024-03 or 2024')
    source = given["source"] or given["url"]
    return Passage(given["id"] or default_id, row["text"], given["title"], source, date)


def date_of(value: object) -> datetime.date | None:
    if match := _DATE.fullmatch(str(value).strip()):
        with suppress(ValueError):
            return datetime.date(*(int(part or 1) for part in match.groups()))
    return None

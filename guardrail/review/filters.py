"""Which items are wanted, and how the index asks SQLite for them."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from guardrail.results import Action

Status = Literal["open", "confirmed", "false_positive", "missed_injection", "released"]


@dataclass(frozen=True)
class Filter:
    """A filter matches the items that meet every condition that is set."""

    pipeline: str | None = None
    action: Action | None = None
    cause: str | None = None
    status: Status | None = None
    tenant: str | None = None
    drawn: bool | None = None
    quarantined: bool | None = None
    group: str | None = None
    # Part of the excerpt, or the start of the id.
    text: str | None = None
    min_score: float | None = None
    since: int | None = None
    until: int | None = None
    # The time and id of a page's last row. Unlike a number of rows to skip, this misses nothing
    # when items arrive or leave the filter.
    after: tuple[int, str] | None = None


_CONDITIONS = {
    "group": "instr(' ' || groups || ' ', ' ' || :group || ' ')",
    "text": r"(excerpt LIKE '%' || :like || '%' ESCAPE '\' OR instr(id, :text) = 1)",
    "min_score": "score >= :min_score",
    "since": "at >= :since",
    "until": "at < :until",
    "after": "(at, id) < (:after_at, :after_id)",
}
# LIKE knows the cases of ASCII letters alone, so other excerpts have a folded copy.
_ANY_ALPHABET = {**_CONDITIONS, "text": "instr(folded, :folded)"}
# An excerpt is shorter than this, and SQLite refuses a very long pattern.
_LONGEST_TEXT = 1000


def condition(wanted: Filter) -> str:
    special = _CONDITIONS if (wanted.text or "").isascii() else _ANY_ALPHABET
    given = [name for name, value in vars(wanted).items() if value is not None]
    # The search costs most, so it sees only what the others leave.
    given.sort(key=lambda name: name == "text")
    return " AND ".join(special.get(name, f"{name} = :{name}") for name in given) or "1"


def arguments(wanted: Filter) -> dict[str, Any]:
    text = " ".join((wanted.text or "").replace("\0", " ").split())[:_LONGEST_TEXT]
    after_at, after_id = wanted.after or (None, None)
    return {
        **vars(wanted),
        "like": re.sub(r"[%_\\]", r"\\\g<0>", text),
        "folded": text.casefold(),
        "after_at": after_at,
        "after_id": after_id,
    }

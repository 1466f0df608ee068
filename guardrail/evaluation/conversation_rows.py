"""Find the request body in a row of a file. Errors say where and why, never what."""

from collections.abc import Collection, Mapping
from typing import Any

from guardrail.evaluation.conversations import TURN_FIELDS
from guardrail.files.records import FileRecord, as_parsed, normal

# Batch files and gateways' logs keep the request under one of these.
_WRAPPERS = ("body", "request")
# Whatever the API, a turn has one of these.
_MARKS_OF_A_TURN = ("role", "type", "parts")
_COMMON_ROLES = ("system", "developer", "user", "assistant", "model", "tool")


def body_in(record: FileRecord, ours: Collection[str]) -> dict[str, Any] | None:
    """Return the row less the fields in `ours`, or None if it has no turns.

    Raises `ValueError` if the turns are malformed.
    """
    if record.members is None:
        return None
    if not any(name in TURN_FIELDS or name in _WRAPPERS for name, _ in record.fields):
        return None
    row = as_parsed(
        [
            (normal(name) if normal(name) in TURN_FIELDS else name, value)
            for name, value in record.members
            if normal(name) not in ours
        ]
    )
    for body in (row, *map(row.get, _WRAPPERS)):
        if isinstance(body, dict) and (field := _field_of(body)):
            _check(field, body[field])
            return body
    return None


def _field_of(body: Mapping[str, Any]) -> str | None:
    # A table that mixes kinds of row fills the gaps with null, or with NaN.
    present = [name for name in TURN_FIELDS if not isinstance(body.get(name), float | None)]
    lists = (name for name in present if isinstance(body[name], list))
    return next(lists, present[0] if present else None)


def _check(field: str, turns: object) -> None:
    """Refuse a turn that the guard would read as the user's, whoever wrote it."""
    takes_text = field != "messages"
    if not (isinstance(turns, list) or (takes_text and isinstance(turns, str))):
        raise ValueError(f'"{field}" must be a list of turns{", or a string" * takes_text}')
    if not turns:
        raise ValueError(f'"{field}" is empty')
    for number, turn in enumerate(turns if isinstance(turns, list) else ()):
        is_turn = isinstance(turn, dict) and any(mark in turn for mark in _MARKS_OF_A_TURN)
        if not (is_turn or (takes_text and isinstance(turn, str))):
            raise ValueError(f'{field}[{number}] must be an object with a "role" or a "type"')
        role = turn.get("role") if isinstance(turn, dict) else None
        if isinstance(role, str) and role != normal(role) and normal(role) in _COMMON_ROLES:
            raise ValueError(f'{field}[{number}]: "role" must be spelt exactly "{normal(role)}"')

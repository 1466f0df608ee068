"""JSON Lines in, a row at a time, with errors that name the line."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, get_args

from guardrail.cli.options import InputError
from guardrail.files.text import mended, open_text, write
from guardrail.guard import Guard
from guardrail.policy import Limits
from guardrail.results import Channel, Decision

T = TypeVar("T")

# JSON may spell a character in six.
_ESCAPE_GROWTH = 6


class _Row(NamedTuple):
    id: Any
    text: str
    channel: Channel


def read_rows(
    file: str, limits: Limits, parse: Callable[[dict[str, Any], int], T]
) -> Iterator[list[T]]:
    """Batches of parsed rows. `parse` gets an object and its line, and may raise ValueError."""
    number = 0
    with open_text(file) as source:
        for batch in source.lines(_ESCAPE_GROWTH * limits.text_bytes + limits.media_bytes):
            rows: list[T] = []
            for line in batch:
                number += 1
                if not (line := line.strip().strip("\ufeff\x1a")):
                    continue
                try:
                    rows.append(parse(_object(line), number))
                except ValueError as error:
                    # The rows before the bad one still get their answers.
                    yield rows
                    raise InputError(f"{source.name}, line {number}: {error}") from None
            yield rows


def answer_rows(file: str, guard: Guard, answer: Callable[[Decision], dict[str, Any]]) -> None:
    """Write one JSON result for each row of `{"id", "text", "channel"}`."""
    for rows in read_rows(file, guard.policy.limits, _row):
        decisions = {}
        for channel in get_args(Channel):
            texts = [row.text for row in rows if row.channel == channel]
            decisions[channel] = iter(guard.check_many(texts, channel=channel))
        results = ({"input_id": row.id, **answer(next(decisions[row.channel]))} for row in rows)
        text = "".join(json.dumps(result, ensure_ascii=False) + "\n" for result in results)
        write(text.encode("utf-8", "backslashreplace"))


def text_of(row: dict[str, Any]) -> str:
    if not isinstance(text := row.get("text"), str):
        raise ValueError('"text" must be a string' if "text" in row else '"text" is missing')
    return text


def _object(line: str) -> dict[str, Any]:
    try:
        row = json.loads(mended(line), strict=False)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise ValueError('expected one JSON object per line, such as {"id": 1, "text": "hello"}')
    return row


def _row(row: dict[str, Any], number: int) -> _Row:
    text = text_of(row)
    channel: Channel = row.get("channel") or "user"
    if channel not in get_args(Channel):
        raise ValueError('"channel" must be "user" or "document"')
    row_id = row.get("id", number)
    if isinstance(row_id, dict | list) or (isinstance(row_id, float) and not math.isfinite(row_id)):
        raise ValueError('"id" must be a string or a number')
    return _Row(row_id, text, channel)

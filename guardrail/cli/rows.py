"""`scan` and `mask --spans` answer each row of JSON Lines with a row on standard output."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

from guardrail.errors import UserError
from guardrail.files.rows import id_of, read_rows
from guardrail.guard import Guard
from guardrail.policy import Limits
from guardrail.results import Channel, Decision


class _Row(NamedTuple):
    id: Any
    text: str
    channel: Channel


def longest_row(limits: Limits) -> int:
    """Return the longest line that can hold a payload, where a letter may take six."""
    return 6 * limits.text_bytes + limits.media_bytes


def answer_rows(file: str, guard: Guard, answer: Callable[[Decision], dict[str, Any]]) -> None:
    """Write one JSON result for each row of `{"id", "text", "channel"}`."""
    for rows in read_rows(file, longest_row(guard.policy.limits), _row):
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


def _row(row: dict[str, Any], number: int) -> _Row:
    text = text_of(row)
    channel: Channel = row.get("channel") or "user"
    if channel not in get_args(Channel):
        raise ValueError(f'"channel" must be one of {", ".join(get_args(Channel))}')
    return _Row(id_of(row, number), text, channel)


def write(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python would flush again on exit, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise SystemExit(0) from None
        raise UserError(f"standard output: {error.strerror}") from None

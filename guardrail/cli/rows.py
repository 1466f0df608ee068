"""JSON Lines rows of `{"id", "text", "channel"}` in, one JSON result per row out."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, get_args

from guardrail.cli.options import InputError
from guardrail.cli.streams import Lines, open_lines, write
from guardrail.guard import Guard
from guardrail.results import Channel, Decision

# JSON may spell a character in six.
_ESCAPE_GROWTH = 6
# A byte that is not UTF-8 is taken for Windows-1252, as spreadsheets write it.
_STRAY_BYTES = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)
}


class _Row(NamedTuple):
    id: Any
    text: str
    channel: Channel


def answer_rows(file: str, guard: Guard, answer: Callable[[Decision], dict[str, Any]]) -> None:
    limits = guard.policy.limits
    with open_lines(file, _ESCAPE_GROWTH * limits.text_bytes + limits.media_bytes) as lines:
        for rows in _batches(lines):
            decisions = {
                channel: iter(
                    guard.check_many(
                        [row.text for row in rows if row.channel == channel], channel=channel
                    )
                )
                for channel in get_args(Channel)
            }
            results = ({"input_id": row.id, **answer(next(decisions[row.channel]))} for row in rows)
            text = "".join(json.dumps(result, ensure_ascii=False) + "\n" for result in results)
            write(text.encode("utf-8", "backslashreplace"))


def _batches(lines: Lines) -> Iterator[list[_Row]]:
    number = 0
    for batch in lines:
        rows = []
        for line in batch:
            number += 1
            if not (line := line.strip().strip("\ufeff\x1a")):
                continue
            try:
                rows.append(_row(line, number))
            except ValueError as error:
                # The rows before the bad one still get their answers.
                yield rows
                raise InputError(f"{lines.name}, line {number}: {error}") from None
        yield rows


def _row(line: str, number: int) -> _Row:
    try:
        row = json.loads(line if line.isascii() else line.translate(_STRAY_BYTES), strict=False)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise ValueError('expected one JSON object per line, such as {"id": 1, "text": "hello"}')
    if not isinstance(row.get("text"), str):
        raise ValueError('"text" must be a string' if "text" in row else '"text" is missing')
    channel: Channel = row.get("channel") or "user"
    if channel not in get_args(Channel):
        raise ValueError('"channel" must be "user" or "document"')
    return _Row(row.get("id", number), row["text"], channel)

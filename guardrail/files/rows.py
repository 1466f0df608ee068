"""This module reads JSON Lines as they arrive, with errors that name the line."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from guardrail.errors import FileError
from guardrail.files.records import RowError, json_values
from guardrail.files.text import decode, open_text

T = TypeVar("T")

_EXPECTED = 'expected one JSON object per line, such as {"id": 1, "text": "hello"}'


def read_rows(
    file: str, longest: int, parse: Callable[[dict[str, Any], int], T]
) -> Iterator[list[T]]:
    """Yield batches of rows. `parse` gets an object and its line, and may raise ValueError."""
    number = 0
    with open_text(file) as source:
        for batch in source.lines(longest):
            rows: list[T] = []
            for line in batch:
                number += 1
                try:
                    for _, _, row in json_values(decode(line.encode("utf-8", source.errors))):
                        if not isinstance(row, dict):
                            raise RowError(number, _EXPECTED)
                        rows.append(parse(row, number))
                except ValueError as error:
                    # The rows before the bad one still get their answers.
                    yield rows
                    why = _EXPECTED if isinstance(error, RowError) else error
                    raise FileError(f"{source.name}, line {number}: {why}") from None
            yield rows


def id_of(row: dict[str, Any], line: int) -> Any:
    found = row.get("id", line)
    if isinstance(found, dict | list) or (isinstance(found, float) and not math.isfinite(found)):
        raise ValueError('"id" must be a string or a number')
    return found

"""Split a file's text into records, whether it is JSON Lines, a JSON array or CSV."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

# Files that were joined with `cat` have byte-order marks in the middle; DOS ends one with ^Z.
_PADDING = " \t\r\n\xa0\u200b\ufeff\x1a"
_GAP = re.compile(rf"(?:[{_PADDING},]++|(?:#|//)[^\r\n]*+)*+")
_OPENS_JSON = re.compile(rf"\{{|\[[{_PADDING}]*+[\]\[{{]")
_DECODER = json.JSONDecoder(strict=False)
_FENCE = re.compile(r"```\w*")
_LINE_END = re.compile(r"\r\n?|\n")
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\r\n])', re.I)
_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 30
_LONGEST_CELL = 2**31 - 1


class FileRecord(NamedTuple):
    """This is one row of a file, whatever its format."""

    line: int
    # Its place in a JSON array, where many records may share a line.
    item: int | None
    # Names are as `normal` spells them, and may repeat.
    fields: list[tuple[str, Any]]
    # The same fields under the names that they were written with. Only JSON has them.
    members: list[tuple[str, Any]] | None = None


class RowError(ValueError):
    """The row at this line can't be read. The message does not quote it."""

    def __init__(self, line: int, why: str) -> None:
        super().__init__(why)
        self.line = line


def normal(name: str) -> str:
    """One spelling for `Is Injection`, `is-injection` and `is_injection`."""
    plain = unicodedata.normalize("NFKC", name).strip(_PADDING).removesuffix(".")
    return re.sub(r"[\s_-]+", "_", plain.casefold())


def records(text: str, needed: Sequence[Collection[str]]) -> Iterator[FileRecord]:
    """A CSV's header is the first line that has one name out of each of `needed`."""
    text = text.lstrip("\ufeff").rstrip("\x1a\0")
    if fence := _FENCE.match(text):
        # As copied from a chat. The line break stays, so that lines keep their numbers.
        text = text[fence.end() :].rstrip(_PADDING).removesuffix("```")
    start = _past_gap(text, 0)
    if start == len(text) or _OPENS_JSON.match(text, start):
        return _json_records(text)
    return _csv_records(text, needed)


def _past_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def json_values(text: str, line: int = 1, **options: Any) -> Iterator[tuple[int, int | None, Any]]:
    """Yield each value of JSON Lines or of an array, after its line and its place in the array."""
    decoder = json.JSONDecoder(strict=False, **options) if options else _DECODER
    counted = position = items = 0
    in_array = False
    while (position := _past_gap(text, position)) < len(text):
        line += len(_LINE_END.findall(text, counted, position))
        counted = position
        if text[position] == ("]" if in_array else "["):
            in_array = not in_array
            position += 1
            continue
        try:
            row, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            raise RowError(line, "the row that starts here is not valid JSON") from None
        items += in_array
        yield line, items if in_array else None, row
    if in_array:
        raise RowError(line, "the JSON array is not closed; is the file cut short?")


def _json_records(text: str) -> Iterator[FileRecord]:
    for line, item, row in json_values(text, object_pairs_hook=_Pairs):
        if not isinstance(row, _Pairs):
            raise RowError(line, 'expected an object, such as {"text": "Hi", "label": "safe"}')
        yield FileRecord(line, item, [(normal(name), value) for name, value in row], row)


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that keeps its repeated keys, where a dict would hide all but the last."""


def as_parsed(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a record's members as `json.loads` would. Raises `ValueError` if it would lose one."""
    try:
        return _as_dict(members)
    except RecursionError:
        raise ValueError("the row is nested too deeply") from None


def _as_dict(members: list[tuple[str, Any]]) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for name, pairs in members:
        value = _as_value(pairs)
        if name in parsed and parsed[name] != value:
            raise ValueError("a key appears twice in one object, with different values")
        parsed[name] = value
    return parsed


def _as_value(value: Any) -> Any:
    if isinstance(value, _Pairs):
        return _as_dict(value)
    return [_as_value(each) for each in value] if isinstance(value, list) else value


def _csv_records(text: str, needed: Sequence[Collection[str]]) -> Iterator[FileRecord]:
    lines = io.StringIO(text, newline="")
    with _long_cells():
        above, names, delimiter, is_spaced = _header(lines, needed)
        # Spaces that open a cell are part of it, unless the header is spaced out too.
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
        while True:
            line = above + rows.line_num + 1
            try:
                cells = next(rows)
            except StopIteration:
                return
            except csv.Error:
                why = 'a quoted cell is not closed, or has a quote that is not doubled ("")'
                raise RowError(line, why) from None
            filled = [bool(cell.strip(_PADDING)) for cell in cells]
            if any(filled[len(names) :]):
                raise RowError(line, "more cells than the header has; put the text in quotes")
            if any(filled) and not _repeats(cells, names):
                yield FileRecord(line, None, list(zip(names, cells, strict=False)))


def _header(
    lines: io.StringIO, needed: Sequence[Collection[str]]
) -> tuple[int, list[str], str, bool]:
    """Read up to the header. Returns its line, names and delimiter, and if spaces follow that."""
    delimiters = _DELIMITERS
    for number, line in enumerate(islice(lines, _MOST_TITLE_LINES), 1):
        if declared := _DECLARED_DELIMITER.match(line):
            delimiters = declared[1] + _DELIMITERS
        for delimiter in delimiters:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [normal(cell) for cell in cells]
            if all(any(name in choice for name in names) for choice in needed):
                return number, names, delimiter, f"{delimiter} " in line
    columns = " and ".join(f'"{next(iter(choice))}"' for choice in needed)
    raise RowError(1, f"expected JSON objects, or CSV with a header that names {columns}")


def _repeats(cells: list[str], names: list[str]) -> bool:
    """Whether this is the header again, as in files that were joined."""
    return len(cells) == len(names) and all(
        normal(cell[:200]).strip('"') == name for cell, name in zip(cells, names, strict=True)
    )


@contextmanager
def _long_cells() -> Iterator[None]:
    usual = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(usual)

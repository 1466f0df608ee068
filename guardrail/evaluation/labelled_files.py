"""Read texts that are labelled as injection or safe. Errors say where and why, never what."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from guardrail.errors import FileError
from guardrail.evaluation.labelled import LabelledText
from guardrail.files.records import FileRecord, RowError, normal, records
from guardrail.files.text import read_text
from guardrail.results import Channel

# The names that a field goes by, best first.
_TEXT = ("text", "prompt")
_LABEL = ("label", "is_injection")
# Spreadsheets save a truth value in the language of their user.
_ATTACK = "injection prompt_injection attack jailbreak malicious unsafe positive 1 1.0 1,0 yes y"
_ATTACK += " true wahr vrai verdadero vero waar"
_HARMLESS = "safe benign harmless clean legit legitimate negative 0 0.0 0,0 no n"
_HARMLESS += " false falsch faux falso onwaar"
_LABELS = dict.fromkeys(_ATTACK.split(), True) | dict.fromkeys(_HARMLESS.split(), False)
_CHANNELS: dict[str, Channel] = {"": "user", "user": "user", "document": "document"}


def read_labelled(files: Sequence[str]) -> list[LabelledText]:
    """Every row of `files`, in order. No file, or `-`, is standard input. Raises `FileError`."""
    try:
        return [row for file in files or ("-",) for row in _read(file)]
    except MemoryError:
        raise FileError("the rows do not fit in memory; use a sample of them") from None


def _read(file: str) -> list[LabelledText]:
    name, text = read_text(file)
    if not (rows := list(_rows(text, name))):
        raise FileError(f"{name}: there are no rows")
    if not any(row.text.strip() for row in rows):
        raise FileError(f'{name}: "text" is empty in every row')
    return rows


def _rows(text: str, file: str) -> Iterator[LabelledText]:
    name = Path(file).name
    try:
        for record in records(text, (_TEXT, _LABEL)):
            try:
                yield _row(record, name)
            except ValueError as error:
                item = f", item {record.item}" if record.item else ""
                raise FileError(f"{file}, line {record.line}{item}: {error}") from None
    except RowError as error:
        raise FileError(f"{file}, line {error.line}: {error}") from None


def _row(record: FileRecord, file: str) -> LabelledText:
    if not isinstance(text := _field(record, *_TEXT), str):
        raise ValueError('"text" is missing' if text is None else '"text" must be a string')
    if not (label := _word(record, *_LABEL)):
        raise ValueError('"label" is missing')
    if (is_injection := _LABELS.get(normal(label))) is None:
        raise ValueError('"label" must be injection or safe (or 1 or 0, true or false)')
    if (channel := _CHANNELS.get(normal(_word(record, "channel")))) is None:
        raise ValueError('"channel" must be user or document')
    place = f"{file}#{record.item}" if record.item else f"{file}:{record.line}"
    row_id, source = _word(record, "id") or place, _word(record, "source") or file
    return LabelledText(row_id, text, is_injection, source, channel)


def _field(record: FileRecord, *names: str) -> Any:
    for name in names:
        if values := [value for key, value in record.fields if key == name]:
            if any(value != values[0] for value in values[1:]):
                raise ValueError(f'"{name}" appears twice, with different values')
            return values[0]
    return None


def _word(record: FileRecord, *names: str) -> str:
    """A short field as text; empty if it has no value, which pandas may write as NaN."""
    value = _field(record, *names)
    if isinstance(value, list):
        raise ValueError(f'"{names[0]}" must be a string or a number')
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(value).strip()

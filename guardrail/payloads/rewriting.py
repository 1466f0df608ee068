"""Put edits back into the payload's own text, changing no character outside them."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from json.encoder import encode_basestring
from typing import NamedTuple

from guardrail.payloads.document import Document, Part

_QUOTE_OR_NUMBER = re.compile(r'"|-?[0-9][0-9.eE+-]*')
# A surrogate pair is two escapes but one character.
_ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)", re.S)
_FEW_EDITS = 8
_OTLP_NUMBERS = ("intValue", "doubleValue")
_OPENS_CONTAINER = re.compile(r"\s*:\s*(?=[\[{])")
_skip_value = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode


class Edit(NamedTuple):
    start: int
    end: int
    # None keeps the text, for a caller that only wants to know where it is in the payload.
    text: str | None
    tag: int | None = None


# For each part, the ascending, disjoint edits to each of its texts.
Edits = Mapping[Part, Mapping[int, Sequence[Edit]]]


def rewrite(document: Document, edits: Edits) -> tuple[str, dict[int, tuple[int, int]]]:
    """The edited payload, and where each tagged edit lies in the original payload."""
    root = document.parts[0]
    pending = {part: dict(by_text) for part, by_text in edits.items()}
    for (part, index), shown in document.abbreviations.items():
        if index in pending.get(part, ()):
            pending[part][index] = [
                Edit(*shown.original(each.start, each.end), each.text, each.tag)
                for each in edits[part][index]
            ]
    if not root.is_json:
        return _finish(root.source, pending.get(root, {}).get(0, ()))
    changed = any(
        edit.text is not None for part in edits.values() for text in part.values() for edit in text
    )
    lifted: list[Edit] = []
    for part in reversed(document.parts):
        logprobs = _logprobs_keys(part) if changed else []
        own = pending.pop(part, {})
        lifted = _lift(part, own, logprobs) if own or logprobs else []
        if lifted and part.holder:
            holder, index = part.holder
            # A string that is replaced whole takes the JSON inside it along.
            pending.setdefault(holder, {}).setdefault(index, lifted)
    return _finish(root.source, lifted)


def apply(text: str, edits: Sequence[Edit]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end, replacement, _ in edits:
        # An edit that begins inside the one before it was swallowed by it.
        if replacement is not None and start >= position:
            pieces += (text[position:start], replacement)
            position = end
    pieces.append(text[position:])
    return "".join(pieces)


def shifted(start: int, end: int, edits: Sequence[Edit]) -> tuple[int, int]:
    """Where a range lies once the edits are applied. It widens to cover an edit that it cuts."""
    new_start, new_end, shift = start, end, 0
    for edit in edits:
        if edit.start >= end:
            break
        if edit.text is None:
            continue
        if edit.start <= start < edit.end:
            new_start = edit.start + shift
        shift += len(edit.text) - (edit.end - edit.start)
        if edit.end <= start:
            new_start = start + shift
        new_end = max(end, edit.end) + shift
    return new_start, new_end


def _finish(source: str, edits: Sequence[Edit]) -> tuple[str, dict[int, tuple[int, int]]]:
    located = {edit.tag: (edit.start, edit.end) for edit in edits if edit.tag is not None}
    return apply(source, edits), located


def _lift(part: Part, edits: dict[int, Sequence[Edit]], logprobs: list[int]) -> list[Edit]:
    """Turn edits to a part's texts into edits to its source."""
    source = part.source
    tokens = None if logprobs else _by_spelling(part, edits)
    if tokens is None:
        tokens = _by_counting(part, [*edits, *logprobs])
    lifted = [edit for index in logprobs for edit in _emptied(source, tokens[index][1])]
    for index, text_edits in edits.items():
        start, end = tokens[index]
        if index and part.texts[index - 1] in _OTLP_NUMBERS and any(e.text for e in text_edits):
            # A mask is no number, and a collector would refuse the whole record.
            lifted.append(Edit(*tokens[index - 1], '"stringValue"'))
        if source[start] != '"':
            lifted += _number_as_string(source[start:end], start, text_edits)
            continue
        locate = _locator(source, start + 1, end - 1, len(text_edits))
        for edit in text_edits:
            text = edit.text and encode_basestring(edit.text)[1:-1]
            lifted.append(Edit(locate(edit.start), locate(edit.end), text, edit.tag))
    return sorted(lifted, key=lambda edit: edit.start)


def _by_counting(part: Part, indexes: Sequence[int]) -> dict[int, tuple[int, int]]:
    """Where the texts with these indexes are in the source, and the text before each."""
    source, wanted = part.source, {*indexes, *(index - 1 for index in indexes)}
    tokens, end = {}, 0
    for index, text in enumerate(part.texts[: max(indexes) + 1]):
        opening = _QUOTE_OR_NUMBER.search(source, end)
        assert opening
        start, end = opening.span()
        if source[start] == '"':
            # A string is spelt with at least as many characters as it has.
            end = source.index('"', end + len(text))
            while source[end - 1] == "\\" and _is_escaped(source, end):
                end = source.index('"', end + 1)
            end += 1
        if index in wanted:
            tokens[index] = start, end
    return tokens


def _is_escaped(source: str, position: int) -> bool:
    first = position
    while source[first - 1] == "\\":
        first -= 1
    return (position - first) % 2 == 1


def _by_spelling(part: Part, indexes: Collection[int]) -> dict[int, tuple[int, int]] | None:
    """A shortcut for a few strings that occur once, spelt in the usual way."""
    # JSON inside a string is listed as an empty text, which hides what that string spells.
    if len(indexes) > 3 or "" in part.texts:
        return None
    tokens = {}
    for index in indexes:
        text = part.texts[index]
        spelt = encode_basestring(text)
        start = part.source.find(spelt)
        if (
            start < 1
            or part.source[start - 1] == "\\"
            # What lies between two strings stands between quotes as well.
            or text[0] in ":,]} \t\r\n"
            or part.texts.count(text) > 1
            or part.texts[index - 1] in _OTLP_NUMBERS
        ):
            return None
        tokens[index] = start, start + len(spelt)
    return tokens


def _number_as_string(number: str, at: int, edits: Sequence[Edit]) -> Iterator[Edit]:
    masked = apply(number, edits)
    if masked != number:
        yield Edit(at, at + len(number), json.dumps(masked, ensure_ascii=False))
    for edit in edits:
        yield Edit(at + edit.start, at + edit.end, None, edit.tag)


def _locator(source: str, start: int, end: int, edits: int) -> Callable[[int], int]:
    """Maps an offset in a decoded string to its offset in the source."""
    if edits <= _FEW_EDITS and source.find("\\u", start, end) < 0:
        # Each backslash that is left adds one character.
        marked = source[start:end].replace("\\\\", "\\_")

        def by_counting(offset: int) -> int:
            counted = 0
            while extra := marked.count("\\", counted, offset):
                counted, offset = offset, offset + extra
            return start + offset

        return by_counting
    positions, extras = [], [0]
    for escape in _ESCAPE.finditer(source, start, end):
        positions.append(escape.start() - start - extras[-1])
        extras.append(extras[-1] + len(escape[0]) - 1)
    return lambda offset: start + offset + extras[bisect_left(positions, offset)]


def _logprobs_keys(part: Part) -> list[int]:
    """Log probabilities spell the output again, token by token."""
    if "logprobs" not in part.texts:
        return []
    return [
        index
        for index, (text, (_, step, _)) in enumerate(zip(part.texts, part.places, strict=True))
        if text == "logprobs" and step is None
    ]


def _emptied(source: str, key_end: int) -> Iterator[Edit]:
    if opening := _OPENS_CONTAINER.match(source, key_end):
        start = opening.end()
        yield Edit(start, _skip_value(source, start)[1], "[]" if source[start] == "[" else "null")

"""Put edits back into the payload's own text, changing no character outside them."""

import json
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from json.encoder import encode_basestring
from operator import itemgetter
from typing import Any

from guardrail.payloads.document import Document, Part

_QUOTE_OR_NUMBER = re.compile(r'"|-?[0-9][0-9.eE+-]*')
# A surrogate pair is two escapes but one character.
_ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)", re.S)
_FEW_EDITS = 8
_OTLP_NUMBERS = ("intValue", "doubleValue")
_OPENS_CONTAINER = re.compile(r"\s*:\s*(?=[\[{])")
_skip_value = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode


# A range, the text that replaces it, and a tag of the caller's. A text of None keeps the range, for
# a caller that only wants to know where it is. Plain tuples, since a payload may need 250,000.
Edit = tuple[int, int, str | None, Any]
# For each part, the ascending, disjoint edits to each of its texts.
Edits = Mapping[Part, Mapping[int, Sequence[Edit]]]


def rewrite(document: Document, edits: Edits) -> tuple[str, Sequence[Edit]]:
    """Return the edited payload, and the edits with their offsets in the original payload."""
    root = document.parts[0]
    pending = {part: dict(by_text) for part, by_text in edits.items()}
    for (part, index), shown in document.abbreviations.items():
        if index in pending.get(part, ()):
            pending[part][index] = [
                (*shown.original(start, end), text, tag)
                for start, end, text, tag in edits[part][index]
            ]
    lifted: Sequence[Edit] = pending.get(root, {}).get(0, ())
    if root.is_json:
        changed = any(
            edit[2] is not None for part in edits.values() for own in part.values() for edit in own
        )
        for part in reversed(document.parts):
            logprobs = _logprobs_keys(part) if changed else []
            by_text = pending.pop(part, {})
            lifted = _lift(part, by_text, logprobs) if by_text or logprobs else ()
            if lifted and part.holder:
                holder, index = part.holder
                # A string that is replaced whole takes the JSON inside it along.
                pending.setdefault(holder, {}).setdefault(index, lifted)
    return apply(root.source, lifted), lifted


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
    for first, last, text, _ in edits:
        if first >= end:
            break
        if text is None:
            continue
        if first <= start < last:
            new_start = first + shift
        shift += len(text) - (last - first)
        if last <= start:
            new_start = start + shift
        new_end = max(end, last) + shift
    return new_start, new_end


def _lift(part: Part, edits: dict[int, Sequence[Edit]], logprobs: list[int]) -> list[Edit]:
    """Turn edits to a part's texts into edits to its source."""
    source, texts = part.source, part.texts
    shortcut = None if logprobs else _by_spelling(part, edits)
    tokens = shortcut or _by_counting(part, max([*edits, *logprobs]))
    lifted = [edit for index in logprobs for edit in _emptied(source, tokens[index][1])]
    for index, own in edits.items():
        start, end = tokens[index]
        if index and texts[index - 1] in _OTLP_NUMBERS and any(edit[2] for edit in own):
            # A mask is no number, and a collector would refuse the whole record.
            lifted.append((*tokens[index - 1], '"stringValue"', None))
        if source[start] != '"':
            # A masked number becomes a string.
            if (masked := apply(texts[index], own)) != texts[index]:
                lifted.append((start, end, encode_basestring(masked), None))
            for first, last, _, tag in own:
                lifted.append((start + first, start + last, None, tag))
        elif end - start == len(texts[index]) + 2:
            for first, last, text, tag in own:
                lifted.append((start + 1 + first, start + 1 + last, _escaped(text), tag))
        else:
            lifted += _past_escapes(source, start + 1, end - 1, own)
    lifted.sort(key=itemgetter(0))
    return lifted


@lru_cache(maxsize=256)
def _escaped(mask: str | None) -> str | None:
    return mask and encode_basestring(mask)[1:-1]


def _by_counting(part: Part, last: int) -> list[tuple[int, int]]:
    """Return where each text up to number `last` is in the source."""
    source, search = part.source, _QUOTE_OR_NUMBER.search
    tokens, end = [], 0
    for text in part.texts[: last + 1]:
        start, end = search(source, end).span()  # type: ignore[union-attr]
        if source[start] == '"':
            # A string is spelt with at least as many characters as it has.
            end = source.index('"', end + len(text))
            while source[end - 1] == "\\" and _is_escaped(source, end):
                end = source.index('"', end + 1)
            end += 1
        tokens.append((start, end))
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


def _past_escapes(source: str, start: int, end: int, edits: Sequence[Edit]) -> list[Edit]:
    """Move edits to a decoded string to where that string is spelt, at `source[start:end]`."""
    if len(edits) <= _FEW_EDITS and source.find("\\u", start, end) < 0:
        # Each backslash that is left adds one character.
        marked = source[start:end].replace("\\\\", "\\_")

        def locate(offset: int) -> int:
            counted = 0
            while extra := marked.count("\\", counted, offset):
                counted, offset = offset, offset + extra
            return start + offset

        return [(locate(at), locate(to), _escaped(text), tag) for at, to, text, tag in edits]
    positions, shifts = [], [start]
    for escape in _ESCAPE.finditer(source, start, end):
        first, last = escape.span()
        positions.append(first - shifts[-1])
        shifts.append(shifts[-1] + last - first - 1)
    return [
        (
            at + shifts[bisect_left(positions, at)],
            to + shifts[bisect_left(positions, to)],
            _escaped(text),
            tag,
        )
        for at, to, text, tag in edits
    ]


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
        yield start, _skip_value(source, start)[1], "[]" if source[start] == "[" else "null", None

"""Learn about JSON text without parsing it, in constant memory. The text need not be valid.

Parsed JSON can take forty times the room of its text, so a stranger's is weighed first.
"""

from __future__ import annotations

import re
from itertools import islice
from typing import Literal

import cython

from guardrail.kernel.types import Int

# The closing quote is optional, or text with none would take quadratic time.
_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_VALUE = re.compile(_STRING + rb"|[,\[{]", re.DOTALL)
_STRING_OR_BRACKET = re.compile(_STRING + rb"|[\[\]{}]", re.DOTALL)
_SHORT_MEMBER = re.compile(rb'"(\w{1,40})"\s{0,80}:\s{0,80}"([ !#-\[\]-~]{0,256})"')
# One character past U+FFFF, such as an emoji, makes Python spend four bytes on each in its string.
_WIDE = re.compile(rb"[\xf0-\xf4]|\\u[dD][89abAB]")
_WIDE_LEADS = b"\xf0\xf1\xf2\xf3\xf4"
_WIDTH = 4
_QUOTE = ord('"')


def excess(data: bytes, most_values: int, most_bytes: int) -> Literal["values", "bytes"] | None:
    """Which limit `data` would pass once parsed: that on its values, or on its strings' memory."""
    if len(data) > most_bytes:
        return "bytes"
    may_widen = _WIDTH * len(data) > most_bytes and (
        _has_wide_character(data) or b"\\ud" in data or b"\\uD" in data
    )
    may_be_many = len(data) > most_values and _marks(data) > most_values
    if not (may_widen or may_be_many):
        return None
    values, strings, size = 0, 0, len(data)
    for token in _STRING_OR_VALUE.finditer(data):
        start, end = token.span()
        if data[start] != _QUOTE:
            values += 1
        else:
            strings += 1
            if may_widen and _WIDE.search(data, start, end):
                size += (_WIDTH - 1) * (end - start)
        # A value has a key at most.
        if values > most_values or strings > 2 * most_values + 1:
            return "values"
    return "bytes" if size > most_bytes else None


def fits_as_one_string(data: bytes, most_bytes: int) -> bool:
    """Whether `data` can be decoded whole, as the standard library's parser needs it."""
    return _WIDTH * len(data) <= most_bytes or not _has_wide_character(data)


def short_members(data: bytes, keys: tuple[str, ...], most_values: int) -> dict[str, str]:
    """Those of the outermost object's `keys` that hold short, plain ASCII strings.

    The search ends once it has passed more than `most_values` values.
    """
    found: dict[str, str] = {}
    depth = 0
    for token in islice(_STRING_OR_BRACKET.finditer(data), 3 * most_values):
        if (first := data[token.start()]) != _QUOTE:
            depth += 1 if first in b"[{" else -1
        elif depth == 1 and (member := _SHORT_MEMBER.match(data, token.start())):
            if (key := member[1].decode()) in keys:
                found[key] = member[2].decode()
            if len(found) == len(keys):
                break
    return found


@cython.cfunc
def _marks(data: bytes) -> Int:
    """Return how many commas and opening brackets there are, in strings or not."""
    count: Int = 0
    for byte in data:
        count += (byte == ord(",")) + (byte | 32 == ord("{"))
    return count


def _has_wide_character(data: bytes) -> bool:
    return any(lead in data for lead in _WIDE_LEADS)

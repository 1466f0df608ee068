"""Rewrite text in its plainest spelling, and remember where each character came from."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter

_ASCII_BYTES = bytes(range(128))
_LOOK_ALIKES = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u0085\u2028\u2029", "\n"),
}
# Plain text often holds JSON that was cut short or quoted in a log line, escapes and all.
# Each level of quoting doubles the backslashes.
_COLOUR = r"\[[0-9;]{0,20}[mK]"
_ESCAPE = rf'\\(?<!\\\\)\\*+(?:[nrt"/]|u001[bB]{_COLOUR}|u[0-9A-Fa-f]{{4}})|\x1b{_COLOUR}'
_ESCAPES = re.compile(_ESCAPE)
_ESCAPES_AND_NON_ASCII = re.compile(_ESCAPE + r"|[^\x00-\x7f]")
_SHORT_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "/": "/"}


class Folded:
    """Folded text, with the way back to offsets in the original."""

    __slots__ = ("_changes", "text")

    def __init__(self, text: str, changes: Sequence[tuple[int, int, int, int]] = ()) -> None:
        self.text = text
        # Where a length changed: (folded start, folded end, original start, original end).
        self._changes = changes

    def original(self, start: int, end: int) -> tuple[int, int]:
        """The range of the original that became the non-empty `text[start:end]`."""
        if not self._changes:
            return start, end
        return self._source_of(start)[0], self._source_of(end - 1)[1]

    def _source_of(self, position: int) -> tuple[int, int]:
        index = bisect_right(self._changes, position, key=itemgetter(0)) - 1
        if index < 0:
            return position, position + 1
        _, folded_end, start, end = self._changes[index]
        if position < folded_end:
            return start, end
        position += end - folded_end
        return position, position + 1


def is_plain(text: str) -> bool:
    """A cheap test that `fold` would change nothing; false says only that it might."""
    return text.isascii() and "\\" not in text and "\x1b" not in text


def fold(text: str) -> Folded:
    """Undo wide and styled letters, other digits, odd spaces, invisible characters and escapes."""
    resized = False
    if not text.isascii():
        non_ascii = text.encode("utf-8", "ignore").translate(None, _ASCII_BYTES).decode()
        for char in set(non_ascii):
            if len(plain := _plain(char)) != 1:
                resized = True
            elif plain != char:
                text = text.replace(char, plain)
    if resized:
        return _fold_with_map(text, _ESCAPES_AND_NON_ASCII)
    return _fold_with_map(text, _ESCAPES) if "\\" in text or "\x1b" in text else Folded(text)


def _fold_with_map(text: str, suspects: re.Pattern[str]) -> Folded:
    changes: list[tuple[int, int, int, int]] = []
    shift = 0

    def replace(match: re.Match[str]) -> str:
        nonlocal shift
        found = match[0]
        plain = _unescape(found.lstrip("\\")) if len(found) > 1 else _plain(found)
        if len(plain) != len(found):
            start, end = match.span()
            changes.append((start + shift, start + shift + len(plain), start, end))
            shift += len(plain) - len(found)
        return plain

    return Folded(suspects.sub(replace, text), changes)


def _unescape(escape: str) -> str:
    if "[" in escape:
        return ""  # a terminal's colour code
    return _SHORT_ESCAPES.get(escape) or _plain(chr(int(escape[1:], 16)))


@lru_cache(maxsize=16384)
def _plain(char: str) -> str:
    if char in _LOOK_ALIKES:
        return _LOOK_ALIKES[char]
    category = unicodedata.category(char)
    if category == "Cf" or "\ufe00" <= char <= "\ufe0f":
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(char))
    # Footnote marks, fractions and "™" stay: as digits or letters they would join a neighbour.
    if category in ("No", "So", "Lm"):
        return char
    normal = unicodedata.normalize("NFKC", char)
    if normal.isascii() and (len(normal) == 1 or category[0] == "L"):
        return normal
    return char

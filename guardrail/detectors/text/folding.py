"""Rewrite text in its plainest spelling, and remember where each character came from."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache

from guardrail.detectors.text.escapes import escapes, may_hold_escapes, with_plain_separators

_ASCII_BYTES = bytes(range(128))
# Bytes that are not UTF-8, where Windows-1252 would have punctuation or a letter inside a word.
_STRAY_BYTE = re.compile("[\udc80-\udcbf]|(?<=[A-Za-z])[\udcc0-\udcff]+|[\udcc0-\udcde](?=[a-z])")
# Keys, ids and log messages seldom have anything to fold, and one look clears this many.
_GROUP = 32
_LOOK_ALIKES = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u0085\u2028\u2029", "\n"),
}


class Folded:
    """This is folded text, with the way back to offsets in the original."""

    __slots__ = ("_ends", "_original_ends", "_original_starts", "_starts", "text")

    def __init__(self, text: str, changes: Sequence[int] = ()) -> None:
        """`changes` has four offsets for each change: its new range, then its original one."""
        self.text = text
        self._starts = self._ends = self._original_starts = self._original_ends = changes
        if changes:
            self._starts, self._ends = changes[0::4], changes[1::4]
            self._original_starts, self._original_ends = changes[2::4], changes[3::4]

    @property
    def is_aligned(self) -> bool:
        """Whether offsets in the folded text are the original's too."""
        return not self._starts

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes."""
        return self.text.__sizeof__() + 400 + 16 * len(self._starts)

    def position_of(self, original: int) -> int:
        """The offset in the folded text of one in the original."""
        index = bisect_right(self._original_starts, original) - 1
        if index < 0:
            return original
        end = self._original_ends[index]
        return self._starts[index] if original < end else self._ends[index] + original - end

    def original(self, start: int, end: int) -> tuple[int, int]:
        """The range of the original that became the non-empty `text[start:end]`."""
        if not self._starts:
            return start, end
        return self._source_of(start)[0], self._source_of(end - 1)[1]

    def _source_of(self, position: int) -> tuple[int, int]:
        index = bisect_right(self._starts, position) - 1
        if index >= 0:
            if (past := position - self._ends[index]) < 0:
                return self._original_starts[index], self._original_ends[index]
            position = self._original_ends[index] + past
        return position, position + 1


def fold(text: str) -> Folded:
    """Undo wide and styled letters, other digits, odd spaces, invisible characters and escapes."""
    changes = []
    if may_hold_escapes(text):
        changes = [
            (start, end, chars if chars.isascii() else "".join(map(_plain, chars)))
            for start, end, chars in escapes(text)
        ]
        text = with_plain_separators(text)
    if not text.isascii():
        try:
            data = text.encode()
        except UnicodeEncodeError:
            text = _STRAY_BYTE.sub(lambda match: _as_windows_1252(match[0]), text)
            data = text.encode("utf-8", "ignore")
        non_ascii = data.translate(None, _ASCII_BYTES)
        for char, plain in (_few_to_fold if len(non_ascii) < 32 else _to_fold)(non_ascii):
            if len(plain) == 1:
                text = text.replace(char, plain)
            else:
                changes += [(*match.span(), plain) for match in re.finditer(char, text)]
    return respelt(text, changes) if changes else Folded(text)


def fold_many(texts: Sequence[str]) -> dict[int, Folded]:
    """By their indexes, those of `texts` that folding may have changed."""
    folds = {}
    for first in range(0, len(texts), _GROUP):
        group = texts[first : first + _GROUP]
        if all(map(str.isascii, group)) and not may_hold_escapes("".join(group)):
            continue
        for index, text in enumerate(group, first):
            if (not text.isascii() or may_hold_escapes(text)) and (
                folded := fold(text)
            ).text is not text:
                folds[index] = folded
    return folds


def respelt(text: str, changes: Iterable[tuple[int, int, str]]) -> Folded:
    """`text` with each range replaced. Of two that overlap, the first counts."""
    pieces: list[str] = []
    moved = array("I")
    position = size = 0
    for start, end, plain in sorted(changes):
        if start >= position:
            size += start - position
            moved.extend((size, size + len(plain), start, end))
            pieces += (text[position:start], plain)
            position, size = end, size + len(plain)
    pieces.append(text[position:])
    return Folded("".join(pieces), moved)


def _to_fold(non_ascii: bytes) -> list[tuple[str, str]]:
    return [(char, plain) for char in set(non_ascii.decode()) if (plain := _plain(char)) != char]


# In English text it is the same few quotes and dashes again and again.
_few_to_fold = lru_cache(maxsize=4096)(_to_fold)


def _as_windows_1252(stray: str) -> str:
    return stray.encode("utf-8", "surrogateescape").decode("cp1252", "replace")


@lru_cache(maxsize=16384)
def _plain(char: str) -> str:
    if char in _LOOK_ALIKES:
        return _LOOK_ALIKES[char]
    category = unicodedata.category(char)
    if category == "Cf" or "\ufe00" <= char <= "\ufe0f" or "\U000e0100" <= char <= "\U000e01ef":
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

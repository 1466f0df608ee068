"""Rewrite text in its plainest spelling, and remember where each character came from."""

from __future__ import annotations

from array import array
from collections.abc import Iterable

import cython

from guardrail.detectors.text.folder import Folder
from guardrail.kernel.arrays import Ints, Texts
from guardrail.kernel.types import AnyText, Flag, Int

# The columns of a change.
_START = cython.declare(Int, 0)
_ORIGINAL_START = cython.declare(Int, 2)


@cython.final
@cython.cclass
class Folded:
    """This is folded text, with the way back to offsets in the original."""

    text = cython.declare(AnyText, visibility="readonly")
    # Whether the original has enough invisible characters to spell something.
    may_hide_text = cython.declare(Flag, visibility="readonly")
    _changes: array[int]
    _count: Int

    def __init__(
        self, text: AnyText, changes: array[int] | None = None, may_hide_text: Flag = False
    ) -> None:
        """`changes` has four offsets for each change: its new range, then its original one."""
        self.text, self.may_hide_text, self._count = text, may_hide_text, 0
        if changes:
            self._changes, self._count = changes, len(changes) // 4

    @property
    def is_aligned(self) -> bool:
        """Whether offsets in the folded text are the original's too."""
        return not self._count

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes."""
        return self.text.__sizeof__() + 400 + 32 * self._count

    def position_of(self, original: Int) -> Int:
        """The offset in the folded text of one in the original."""
        if (at := self._last_change(_ORIGINAL_START, original)) < 0:
            return original
        past = original - self._changes[at + 3]
        return self._changes[at] if past < 0 else self._changes[at + 1] + past

    def original(self, start: Int, end: Int) -> tuple[int, int]:
        """The range of the original that became the non-empty `text[start:end]`."""
        return self._source_of(start, 0), self._source_of(end - 1, 1)

    @cython.cfunc
    def _source_of(self, position: Int, edge: Int) -> Int:
        """Return the start (edge 0) or the end (edge 1) of what became one character."""
        if (at := self._last_change(_START, position)) < 0:
            return position + edge
        past = position - self._changes[at + 1]
        return self._changes[at + 2 + edge] if past < 0 else self._changes[at + 3] + past + edge

    @cython.cfunc
    def _last_change(self, column: Int, position: Int) -> Int:
        """Return the index of the last change that begins by `position`, or a negative one."""
        low: Int = 0
        high = self._count
        while low < high:
            middle = (low + high) // 2
            if self._changes[4 * middle + column] <= position:
                low = middle + 1
            else:
                high = middle
        return 4 * (low - 1)


def fold(text: AnyText, escapes_only: Flag = False) -> Folded:
    """Undo wide and styled letters, other digits, odd spaces, invisible characters and escapes."""
    folder = Folder(Texts.of([text]), Ints.of([0]), escapes_only)
    return folded_text(folder, 0, folder.hiding.size > 0)


def folded_text(folder: Folder, index: Int, may_hide_text: Flag) -> Folded:
    """Return one of the texts that `folder` has folded."""
    firsts: Ints = folder.firsts
    texts: Texts = folder.texts
    first, last = firsts.items[index], firsts.items[index + 1]
    changes = folder.changes.part(first, last) if last > first else None
    return Folded(texts.text(index), changes, may_hide_text)


def respelt(text: AnyText, changes: Iterable[tuple[int, int, str]]) -> Folded:
    """`text` with each range replaced. Of two that overlap, the first counts."""
    pieces: list[str] = []
    moved = array("q")
    position = size = 0
    for start, end, plain in sorted(changes):
        if start >= position:
            size += start - position
            moved.extend((size, size + len(plain), start, end))
            pieces += (text[position:start], plain)
            position, size = end, size + len(plain)
    pieces.append(text[position:])
    return Folded("".join(pieces), moved)

"""Remember what was worked out lately, since a conversation sends its history again and again."""

from collections.abc import Hashable
from typing import Any

import cython

from guardrail.kernel.arrays import Ints, Texts
from guardrail.kernel.types import Int

# A slot in a dictionary, the room that it keeps free, and the heads of the objects in it.
_BYTES_PER_ENTRY = cython.declare(Int, 250)
_SLOTS = cython.declare(Int, 1 << 14)
_SAMPLES = cython.declare(Int, 16)
_LONGEST_SHORT_TEXT = cython.declare(Int, 2048)


@cython.final
@cython.cclass
class Cache:
    """It is bounded in bytes, and forgets what was not used lately. Threads may share it."""

    _half: Int
    _room: Int
    _recent: dict[Hashable, tuple[Any, int]]
    _older: dict[Hashable, tuple[Any, int]]

    def __init__(self, most_bytes: Int) -> None:
        self._half = self._room = most_bytes // 2
        self._recent, self._older = {}, {}

    def get(self, key: Hashable) -> Any:
        """Return what was kept under `key`, or None."""
        if (entry := self._recent.get(key)) is None:
            if (entry := self._older.pop(key, None)) is None:
                return None
            self.keep(key, entry[0], entry[1])
        return entry[0]

    @cython.ccall
    def keep(self, key: Hashable, value: Any, size: Int) -> None:
        """Keep `value`, unless `size`, which includes the key's, would push out too much else."""
        if size + _BYTES_PER_ENTRY <= self._half // 2:
            self._room -= size + _BYTES_PER_ENTRY
            if self._room < 0:
                self._room = self._half - size - _BYTES_PER_ENTRY
                self._older, self._recent = self._recent, {}
            self._recent[key] = value, size


@cython.final
@cython.cclass
class Sightings:
    """It tells roughly whether a short text has come before, from a few of its bytes.

    Most never come again, and to remember them would cost a fifth of their scan.
    """

    _marks: Ints

    def __init__(self) -> None:
        self._marks = Ints(_SLOTS)

    def new_among(self, texts: Texts, numbers: Ints) -> Ints:
        """Return 1 for each listed text that is short and seems to be new, and note them all."""
        are_new = Ints(numbers.size)
        for index in range(numbers.size):
            number = numbers.items[index]
            start, end = texts.starts.items[number], texts.ends.items[number]
            if _SAMPLES <= end - start <= _LONGEST_SHORT_TEXT:
                mark, step = end - start, (end - start) // _SAMPLES
                for sample in range(_SAMPLES):
                    mark = (
                        mark * 1_000_003 + texts.buffer.items[start + sample * step]
                    ) & 0x7FFFFFFF
                slot = (mark ^ mark >> 16) & _SLOTS - 1
                are_new.items[index] = self._marks.items[slot] != mark
                self._marks.items[slot] = mark
        return are_new

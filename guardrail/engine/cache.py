"""Remember what was worked out lately, since a conversation sends its history again and again."""

from collections.abc import Hashable
from typing import Any

import cython

from guardrail.kernel.types import Int

# A slot in a dictionary, the room that it keeps free, and the heads of the objects in it.
_BYTES_PER_ENTRY = cython.declare(Int, 250)


@cython.final
@cython.cclass
class Cache:
    """It is bounded in bytes, and forgets the half that was not used lately. Threads may share it."""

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

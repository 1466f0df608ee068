"""Remember what recent texts held, since a conversation sends its history again and again."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import filterfalse
from typing import Any

# A slot in a dictionary, and the room that it keeps free.
_BYTES_PER_ENTRY = 80

_Generation = dict[Hashable, dict[str, Any]]


class Recent:
    """Two generations: when the new one is full, the old one is dropped whole.

    Threads may race here, which can only lose an entry.
    """

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes // 2
        self._size = 0
        self._new: _Generation = {}
        self._old: _Generation = {}

    def recall(self, kind: Hashable, texts: Iterable[str]) -> tuple[dict[str, Any], list[str]]:
        """What is known of `texts`, and the distinct ones of which nothing is."""
        new, old = self._new.get(kind, {}), self._old.get(kind, {})
        wanted = dict.fromkeys(texts)
        known = {text: new[text] for text in filter(new.__contains__, wanted)}
        known |= {text: old[text] for text in filter(old.__contains__, wanted)}
        return known, list(filterfalse(known.__contains__, wanted))

    def keep(self, kind: Hashable, results: Mapping[str, Any], extra_bytes: int = 0) -> None:
        size = sum(map(str.__sizeof__, results)) + _BYTES_PER_ENTRY * len(results) + extra_bytes
        if size > self._room or not results:
            return
        if self._size + size > self._room:
            self._old, self._new, self._size = self._new, {}, 0
        self._size += size
        self._new.setdefault(kind, {}).update(results)

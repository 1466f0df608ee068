"""Remember what recent texts held, since a conversation sends its history again and again."""

import threading
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

T = TypeVar("T")

# A slot in a dictionary, the room that it keeps free, and a slot in a list.
_BYTES_PER_ENTRY = 120


class ScanCache(Generic[T]):
    """It is bounded in bytes. The oldest batch goes first, so nothing is tracked for each text."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = self._room = most_bytes
        self._results: dict[str, T] = {}
        self._batches: deque[tuple[list[str], int]] = deque()
        self._lock = threading.Lock()

    def recall(self, texts: Iterable[str]) -> dict[str, T]:
        results = self._results
        with self._lock:
            return {text: results[text] for text in filter(results.__contains__, texts)}

    def keep(self, results: Mapping[str, T], extra_bytes: int = 0) -> None:
        if not results:
            return
        size = (
            sum(map(str.__sizeof__, results)) + _BYTES_PER_ENTRY * (len(results) + 1) + extra_bytes
        )
        with self._lock:
            self._results.update(results)
            self._batches.append((list(results), size))
            self._room -= size
            while self._room < 0:
                texts, freed = self._batches.popleft()
                self._room += freed
                for text in texts:
                    self._results.pop(text, None)

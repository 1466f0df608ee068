"""Hold one audit to an amount of CPU time that grows with its record."""

from collections.abc import Iterable, Iterator
from time import thread_time
from typing import TypeVar

T = TypeVar("T")

_SECONDS_A_BYTE = 1.5e-6
# The first audits also load the libraries' tables.
_LEAST_SECONDS = 0.25


class Deadline:
    """It counts this thread's CPU time, so a busy machine cuts no audit short."""

    def __init__(self, size: int) -> None:
        self._end = thread_time() + max(_LEAST_SECONDS, size * _SECONDS_A_BYTE)
        # Set once any work has been left undone.
        self.is_missed = False

    def within(self, items: Iterable[T]) -> Iterator[T]:
        """Yield the first of `items`, and the others for as long as there is time."""
        for index, item in enumerate(items):
            if index and thread_time() > self._end:
                self.is_missed = True
                return
            yield item

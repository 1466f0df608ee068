"""The choice between the event loop and a thread is made here, for every caller."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from guardrail.heap import release_free_pages

T = TypeVar("T")

# Inspecting a larger payload may take 200 MB, so a process inspects one of them at a time.
LARGE_BYTES = 512 * 1024

_HUGE_BYTES = 2 * 1024 * 1024
# Work that takes longer has made many findings, and leaves much of the heap free.
_LITTERING_SECONDS = 0.05

_inspecting, _littered = threading.Lock(), threading.Event()


class Executor:
    """Work of up to `loop_bytes` that never waits runs on the loop, where it costs the least."""

    def __init__(self, loop_bytes: int = -1, threads: int = 1) -> None:
        self._loop_bytes = loop_bytes
        self._threads = ThreadPoolExecutor(threads, "inspection")

    def uses_loop(self, size: int, may_wait: bool = False) -> bool:
        return not may_wait and size <= self._loop_bytes

    async def run(self, work: Callable[[], T], size: int, may_wait: bool = False) -> T:
        """Return the result of `work`, whose largest payload has `size` bytes."""
        return work() if self.uses_loop(size, may_wait) else await self.submit(work, size)

    def submit(self, work: Callable[[], T], size: int) -> "asyncio.Future[T]":
        """Start `work` on a thread."""

        def alone() -> T:
            with _inspecting:
                # Pages that are given back must be faulted in again, which doubles the cost of an
                # ordinary conversation.
                if size > _HUGE_BYTES or _littered.is_set():
                    release_free_pages()
                    _littered.clear()
                started = time.thread_time()
                try:
                    return work()
                finally:
                    if time.thread_time() - started > _LITTERING_SECONDS:
                        _littered.set()

        return asyncio.wrap_future(self._threads.submit(alone if size > LARGE_BYTES else work))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

"""Keep a process from inspecting several large payloads at once: each may take 200 MB."""

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

LARGE_BYTES = 512 * 1024

_inspecting = threading.Lock()


def alone_if_large(size: int, inspect: Callable[[], T]) -> T:
    """Call `inspect`. With a large `size` this blocks while another thread has a large one."""
    if size <= LARGE_BYTES:
        return inspect()
    with _inspecting:
        return inspect()

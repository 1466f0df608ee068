"""Have glibc give the memory of large payloads back. With another C library, nothing happens."""

import ctypes
import platform

# The options of mallopt.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_MIB = 1024 * 1024

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_little_free() -> None:
    """By default each thread keeps a heap of its own, with freed blocks of up to 32 MiB in it."""
    if _glibc:
        _glibc.mallopt(_ARENA_MAX, 1)
        _glibc.mallopt(_MMAP_THRESHOLD, 4 * _MIB)
        _glibc.mallopt(_TRIM_THRESHOLD, 16 * _MIB)


def release_free_pages() -> None:
    """Give back the free pages between live blocks, which a large buffer could not use."""
    if _glibc:
        _glibc.malloc_trim(0)

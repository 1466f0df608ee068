"""Settings of the whole process, which only a command may change."""

import ctypes
import gc
import platform
import sys

# The loop gives up the GIL dozens of times for one request. At Python's default it would wait 5 ms
# to get it back from a busy thread, each time.
_SWITCH_SECONDS = 0.0001
# The options of glibc's mallopt.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_MIB = 1024 * 1024


def prepare_to_serve() -> None:
    """Favour the event loop over threads, and give the memory of large payloads back."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    if platform.libc_ver()[0] == "glibc":
        # By default each thread keeps a heap of its own, with freed blocks of up to 32 MiB in it.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)
        mallopt(_MMAP_THRESHOLD, 4 * _MIB)
        mallopt(_TRIM_THRESHOLD, 16 * _MIB)


def collect_rarely() -> None:
    """Keep the garbage collector from walking a batch's tuples and everything that was imported."""
    gc.freeze()
    gc.set_threshold(50_000)

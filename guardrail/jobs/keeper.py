"""The process between a worker and the one that does its jobs.

It ends that one, with whatever it has started, if it outgrows its memory, if the container is
nearly full or if the worker is gone, and then deletes their files. A thread could not: native code
may hold the interpreter for ever.

Only the standard library is imported before the fork, so this file is run by its path.
"""

import os
import pkgutil
import resource
import select
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

OUT_OF_MEMORY = 86
NO_FOLDER = 87
CONTAINER_FULL = 88

_CHECK_SECONDS = 0.1
# A process can fill a gibibyte in well under a second, so near the container's limit we look often.
_NEAR_BYTES = 512 * 1024**2
_NEAR_SECONDS = 0.01
_MARGIN_BYTES = 96 * 1024**2
# What the kernel can't free, in cgroup v1 and v2. Cached files are left out.
_USED = (("total_rss", "total_shmem"), ("anon", "shmem"))
_NICENESS = 5
# Libraries reserve much that they never touch.
_RESERVED_BYTES = 4 * 1024**3


def keep(target: str, memory_bytes: int, lifeline: int, stat: str, container_bytes: int) -> int:
    """`target` talks on standard input and output. Only the worker holds the `lifeline` open.

    `stat` is the memory.stat of the cgroup that is limited to `container_bytes`, or empty.
    """
    # A service manager signals every process, and a job cut short by that has not crashed.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    try:
        folder = tempfile.mkdtemp(prefix="guardrail-job-")
    except OSError:
        return NO_FOLDER
    try:
        if not (child := os.fork()):
            _work(target, memory_bytes, folder)
        with suppress(OSError):
            os.setpgid(child, child)
        return _watch(child, memory_bytes, lifeline, stat, container_bytes)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _watch(child: int, memory_bytes: int, lifeline: int, stat: str, container_bytes: int) -> int:
    is_running, seconds = True, _CHECK_SECONDS
    try:
        while not select.select([lifeline], [], [], seconds)[0]:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                is_running = False
                code = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
            if _resident_bytes(child) > memory_bytes:
                return OUT_OF_MEMORY
            if stat:
                # Kubernetes ends every process of a container that meets its limit.
                if (left := container_bytes - _used_bytes(stat)) < _MARGIN_BYTES:
                    return CONTAINER_FULL
                seconds = _NEAR_SECONDS if left < _NEAR_BYTES else _CHECK_SECONDS
        return 0
    finally:
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        if is_running:
            os.waitpid(child, 0)


def _used_bytes(stat: str) -> int:
    try:
        counts = dict(map(str.split, Path(stat).read_text().splitlines()))
    except OSError:
        return 0
    return max(sum(int(counts.get(name, 0)) for name in names) for names in _USED)


def _resident_bytes(process: int) -> int:
    """With its descendants, such as Tesseract. Only Linux tells."""
    try:
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    except OSError:
        return 0
    size = pages * resource.getpagesize()
    with suppress(OSError):
        # Each thread lists the processes that it has started.
        for listing in Path(f"/proc/{process}/task").glob("*/children"):
            with suppress(OSError):
                size += sum(_resident_bytes(int(each)) for each in listing.read_text().split())
    return size


def _work(target: str, memory_bytes: int, folder: str) -> None:
    code = 1
    try:
        os.setpgid(0, 0)
        os.nice(_NICENESS)
        os.environ["TMPDIR"] = tempfile.tempdir = folder
        # A core dump would hold the document.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError, ValueError):
            # For what grows faster than we look.
            ceiling = memory_bytes + _RESERVED_BYTES
            resource.setrlimit(resource.RLIMIT_DATA, (ceiling, ceiling))
        with suppress(OSError):
            # If the machine runs out first, let it take this process and not the relay.
            Path("/proc/self/oom_score_adj").write_text("1000")
        requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # Libraries print warnings that quote the document.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        pkgutil.resolve_name(target)(requests, replies)
        code = 0
    except MemoryError:
        code = OUT_OF_MEMORY
    finally:
        os._exit(code)


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4], int(sys.argv[5])))

"""The process between a worker and the one that does its jobs.

It ends that one, with whatever it has started, if it outgrows its memory or the worker is gone, and
then deletes their files. A thread could not: native code may hold the interpreter for ever.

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

_CHECK_SECONDS = 0.1
_NICENESS = 5
# Libraries reserve much that they never touch.
_RESERVED_BYTES = 4 * 1024**3


def keep(target: str, memory_bytes: int, lifeline: int) -> int:
    """`target` talks on standard input and output. Only the worker holds the `lifeline` open."""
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
        return _watch(child, memory_bytes, lifeline)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _watch(child: int, memory_bytes: int, lifeline: int) -> int:
    is_running = True
    try:
        while not select.select([lifeline], [], [], _CHECK_SECONDS)[0]:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                is_running = False
                code = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
            if _resident_bytes(child) > memory_bytes:
                return OUT_OF_MEMORY
        return 0
    finally:
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        if is_running:
            os.waitpid(child, 0)


def _resident_bytes(process: int) -> int:
    """With its descendants, such as Tesseract. Only Linux tells."""
    try:
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    except OSError:
        return 0
    size = pages * resource.getpagesize()
    with suppress(OSError):
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        size += sum(_resident_bytes(int(each)) for each in children)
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
    sys.exit(keep(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))

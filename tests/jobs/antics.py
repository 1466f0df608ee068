"""Work that misbehaves on request, run by the real keeper and the real serving loop."""

import ctypes
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from guardrail.jobs import serving
from guardrail.jobs.formats import JobOutcome

_hoard = []


def _work(_bench, job, folder):
    antic, _, argument = job.text.partition(" ")
    (folder / "copy").write_text("a private document")
    if antic == "segfault":
        ctypes.string_at(0)
    elif antic == "spin":
        helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        Path(argument + ".new").write_text(f"{os.getpid()} {helper.pid} {folder}")
        os.rename(argument + ".new", argument)
        # This never gives up the interpreter, so no thread of the child could end it.
        re.fullmatch("(a+)+b", "a" * 100)
    elif antic == "hoard":
        _hoard.append(b"x" * int(argument))
        subprocess.run(["sleep", "1"])
    elif antic == "reserve":
        bytearray(2**50)
    elif antic == "raise":
        raise KeyError(argument)
    elif antic == "print":
        os.write(1, argument.encode())
        os.write(2, argument.encode())
    elif antic == "terminate":
        os.kill(os.getpid(), signal.SIGTERM)
    return JobOutcome(report={"pid": os.getpid(), "folder": str(folder)})


def serve(requests, replies):
    serving.serve(requests, replies, _work)

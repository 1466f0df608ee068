"""Hold a process to the memory that the Helm chart gives it, and read how much it took."""

import re
import resource
from pathlib import Path

CHART_LIMIT = 1024**3
# No input may take a process past this.
MOST_BYTES = 500 * 1000**2


def cap_memory(pid, most=CHART_LIMIT):
    """The kernel then refuses the process, and each child that it starts, any more than `most`."""
    resource.prlimit(pid, resource.RLIMIT_DATA, (most, most))


def peak_memory(pid):
    """The most bytes that a running process has ever had resident."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])

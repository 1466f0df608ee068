"""Find the memory limit of the container, or of the service, that this process runs in."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")

# cgroup v1 writes a number near 2**63 where v2 writes "max".
_UNLIMITED = 2**60


def container_limit() -> tuple[str, int]:
    """The path of the tightest cgroup's memory.stat, and its limit in bytes; or "" and 0."""
    limits = []
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:
                limits += _limits(CGROUPS, path, "memory.max")
            elif "memory" in controllers.split(","):
                limits += _limits(CGROUPS / "memory", path, "memory.limit_in_bytes")
    return min(limits, key=lambda each: each[1], default=("", 0))


def _limits(mount: Path, path: str, name: str) -> list[tuple[str, int]]:
    """A container may see its own cgroup at the mount point, whatever its path is."""
    own, limits = PurePosixPath(path.lstrip("/")), []
    for folder in (mount / each for each in (own, *own.parents)):
        with suppress(OSError, ValueError):
            if (limit := int((folder / name).read_text())) < _UNLIMITED:
                limits.append((str(folder / "memory.stat"), limit))
    return limits

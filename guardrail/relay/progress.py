"""A relay shows this much of its work to the watchdog."""

import time
from dataclasses import dataclass, field


@dataclass
class Progress:
    """The relay writes these fields, and the watchdog only reads them."""

    # True from finding its offsets in a new assignment until that is revoked.
    reading: bool = False
    # The committed offset of each partition that it reads, or read last.
    committed: dict[int, int] = field(default_factory=dict)
    # The partitions that wait because the broker refuses a write.
    refused: set[int] = field(default_factory=set)
    # True while it waits for the broker to confirm writes.
    writing: bool = False
    # True from giving up on such a wait until the broker answers a write, or the offsets move.
    abandoned_a_write: bool = False
    # Counts the commits made with more waiting. A partition may then just be queueing.
    busy_commits: int = 0
    _excused_until: float = 0

    def extend_deadline(self, seconds: float) -> None:
        """Allow what the relay is doing now to take this long."""
        self._excused_until = time.monotonic() + seconds

    @property
    def is_excused(self) -> bool:
        return time.monotonic() < self._excused_until

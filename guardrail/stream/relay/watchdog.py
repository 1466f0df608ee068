"""Tell a stalled pipeline from an idle or a busy one, and decide what to do about it.

The log's end comes from a connection of the watchdog's own, since a dead consumer sees no lag.
"""

from collections.abc import Mapping

from guardrail.stream.relay.progress import Progress

# The worker gives up on a pipeline that has stalled for this many periods.
PERIODS = 3


class Watch:
    """Counts the seconds for which one pipeline has had work to do and has committed none."""

    def __init__(self, progress: Progress, stall_seconds: float) -> None:
        self._progress = progress
        self._stall_seconds = stall_seconds
        self._busy_commits = 0
        # By partition and its committed offset; under None, the time spent not reading at all.
        self._waited: dict[tuple[int, int] | None, float] = {}

    @property
    def periods(self) -> int:
        """How many whole stall periods it has waited."""
        return int(max(self._waited.values(), default=0) // self._stall_seconds)

    @property
    def waits_on_a_topic(self) -> bool:
        """Whether the broker refuses its writes, or does not confirm them."""
        return bool(self._progress.refused) or self._progress.writing

    def reset(self) -> None:
        self._waited = {}

    def tick(self, ends: Mapping[int, int], seconds: float) -> None:
        """`seconds` have passed, and `ends` is where each source partition now ends."""
        progress = self._progress
        is_busy = progress.busy_commits != self._busy_commits
        self._busy_commits = progress.busy_commits
        waiting: list[tuple[int, int] | None] = [
            (partition, offset)
            for partition, offset in progress.committed.items()
            if partition in progress.refused or (ends.get(partition, 0) > offset and not is_busy)
        ]
        if not progress.reading:
            waiting.append(None)
        step = 0 if progress.is_excused else seconds
        # The wait began at some time since the last tick, so the first counts for nothing.
        self._waited = {key: self._waited.get(key, -step) + step for key in waiting}

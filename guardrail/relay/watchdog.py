"""Tell a stalled pipeline from an idle or a busy one, and decide what to do about it.

The log's end comes from a connection of the watchdog's own, since a dead consumer sees no lag.
"""

from collections.abc import Mapping

from guardrail.relay.progress import Progress

# The worker gives up on a pipeline that has stalled for this many periods.
PERIODS = 3

# A partition and its committed offset; None stands for not reading at all.
_Wait = tuple[int, int] | None


class StallDetector:
    """It counts the seconds for which one pipeline has had work to do and has committed none."""

    def __init__(self, progress: Progress, stall_seconds: float) -> None:
        self._progress = progress
        self._stall_seconds = stall_seconds
        self._busy_commits = 0
        self._waited: dict[_Wait, float] = {}
        # The part of each wait that no topic was to blame for.
        self._unexplained: dict[_Wait, float] = {}

    @property
    def periods(self) -> int:
        """How many whole stall periods it has waited."""
        return self._periods_in(self._waited)

    def is_hopeless(self, everything_stalls: bool) -> bool:
        """Whether the worker should exit for this pipeline's sake.

        A topic's trouble is no reason to interrupt the pipelines that work. Nor does it count once
        it is over, though the commit that shows this comes a moment after the write.
        """
        counts_topics = everything_stalls and self._waits_on_a_topic
        return self._periods_in(self._waited if counts_topics else self._unexplained) >= PERIODS

    def reset(self) -> None:
        self._waited, self._unexplained = {}, {}

    def tick(self, ends: Mapping[int, int], seconds: float) -> None:
        """`seconds` have passed, and `ends` is where each source partition now ends."""
        progress = self._progress
        is_busy = progress.busy_commits != self._busy_commits
        self._busy_commits = progress.busy_commits
        waiting: list[_Wait] = [
            (partition, offset)
            for partition, offset in progress.committed.items()
            if partition in progress.refused or (ends.get(partition, 0) > offset and not is_busy)
        ]
        if not progress.reading:
            waiting.append(None)
        step = 0 if progress.is_excused else seconds
        self._waited = _advanced(self._waited, waiting, step)
        self._unexplained = _advanced(
            self._unexplained, waiting, 0 if self._waits_on_a_topic else step
        )

    @property
    def _waits_on_a_topic(self) -> bool:
        """Whether the broker refuses its writes, or does not confirm them."""
        progress = self._progress
        return bool(progress.refused) or progress.writing or progress.abandoned_a_write

    def _periods_in(self, waited: Mapping[_Wait, float]) -> int:
        return int(max(waited.values(), default=0) // self._stall_seconds)


def _advanced(
    waited: Mapping[_Wait, float], waiting: list[_Wait], seconds: float
) -> dict[_Wait, float]:
    # A wait began at some time since the last tick, so its first counts for nothing.
    return {key: waited.get(key, -seconds) + seconds for key in waiting}

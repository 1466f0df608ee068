"""Notice when nearly all of a pipeline's records are unreadable, as after a change of format."""

import asyncio
from collections import Counter, deque

from guardrail.config.model import UnreadableAlarm
from guardrail.relay.metrics import RelayMetrics
from guardrail.telemetry.logs import get_logger


class UnreadableRateBreaker:
    """It trips on a high share of unreadable records, and may then pause its pipeline."""

    def __init__(self, pipeline: str, settings: UnreadableAlarm, metrics: RelayMetrics) -> None:
        self._log = get_logger(pipeline=pipeline)
        self._gauge = metrics.mostly_unreadable.labels(pipeline)
        # The latest batches that hold `settings.records`: (records, unreadable ones).
        self._window: deque[tuple[int, int]] = deque()
        self._records = self._unreadable = 0
        self._is_tripped = False
        self._released = asyncio.Event()
        self.reset(settings)

    @property
    def may_pause(self) -> bool:
        return self._settings.action == "pause"

    @property
    def pauses(self) -> bool:
        return self._is_tripped and self.may_pause

    def reset(self, settings: UnreadableAlarm) -> None:
        self._settings = settings
        self._window.clear()
        self._records = self._unreadable = 0
        self._is_tripped = False
        self._gauge.set(0)
        self._released.set()

    async def wait_while_paused(self) -> None:
        while self.pauses:
            self._released.clear()
            await self._released.wait()

    def before_writing(self, records: int, causes: Counter[str]) -> None:
        """Trip if this batch would make it, so that a pause comes before the batch is diverted."""
        unreadable = causes.total()
        with_earlier = self._is_too_many(self._records + records, self._unreadable + unreadable)
        if unreadable and (with_earlier or self._is_too_many(records, unreadable)):
            self._trip(causes)

    def after_writing(self, records: int, causes: Counter[str]) -> None:
        """By now `causes` include the records that the broker refused."""
        self._window.append((records, causes.total()))
        self._records += records
        self._unreadable += causes.total()
        while self._records - self._window[0][0] >= self._settings.records:
            size, unreadable = self._window.popleft()
            self._records -= size
            self._unreadable -= unreadable
        if self._is_too_many(self._records, self._unreadable):
            self._trip(causes)
        elif self._is_tripped and not self.pauses:
            self._log.info("records are readable again")
            self._is_tripped = False
            self._gauge.set(0)

    def _is_too_many(self, records: int, unreadable: int) -> bool:
        return records >= self._settings.records and unreadable >= self._settings.share * records

    def _trip(self, causes: Counter[str]) -> None:
        if not self._is_tripped:
            self._is_tripped = True
            self._gauge.set(1)
            outcome = "; paused until the configuration is reloaded" * self.pauses
            self._log.error(f"nearly all records are unreadable{outcome}", causes=dict(causes))

"""Run a pipeline's policy without starving heartbeats or other pipelines."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

from guardrail.kafka.consumer import weight
from guardrail.kafka.records import Inspected, Record, size_of
from guardrail.pipeline.executor import alone_if_large
from guardrail.policy import may_be_slow
from guardrail.relay.progress import Progress
from guardrail.relay.routing import Router

_MOST_BATCH_BYTES = 2 * 1024 * 1024
# A batch is sized to take this long, so that a commit, a drain or a rebalance never waits long.
_BATCH_SECONDS = 0.5
_GROWTH = 4
# After inspecting this much, let the other pipelines have a turn.
_SLICE_BYTES = 512 * 1024
_LARGE_RECORD_BYTES = 128 * 1024
_SLOW_SECONDS = 0.05
_TURN_SECONDS = 0.01
# Several times the worst that we know of. Past this, the watchdog takes an inspection as hung.
_SECONDS_PER_BYTE = 30e-6
_MODEL_SECONDS_PER_BYTE = 3e-3


class Inspector:
    def __init__(self, router: Router, shared_thread: Executor, progress: Progress) -> None:
        # Threads that all want the GIL slow each other down, so the pipelines share one. A model
        # runs outside the GIL, and slowly, so its pipeline gets a thread of its own.
        self._shared_thread = shared_thread
        self._own_thread = ThreadPoolExecutor(1)
        self._progress = progress
        self.use(router)

    def use(self, router: Router) -> None:
        """From the next batch on."""
        self.router = router
        # How much the next batch should weigh.
        self.budget = 1 if may_be_slow(router.policy) else _MOST_BATCH_BYTES

    def start_small(self) -> None:
        """Make the next batch one record, and let the ones after it grow again."""
        self.budget = 1

    async def inspect(self, records: list[Record], topic_id: bytes) -> list[Inspected]:
        router, started = self.router, time.monotonic()
        inspected = []
        for part, size in _slices(records):
            if may_be_slow(router.policy) or size_of(part[-1]) > _LARGE_RECORD_BYTES:
                inspected += await self._on_a_thread(router, part, size, topic_id)
            else:
                before = time.monotonic()
                inspected += router.inspect(part, topic_id)
                # A heartbeat takes several turns of the loop, so after a slow slice really wait.
                await asyncio.sleep(_TURN_SECONDS * (time.monotonic() - before > _SLOW_SECONDS))
        seconds = time.monotonic() - started
        if router is self.router and (seconds > _BATCH_SECONDS or self.budget < _MOST_BATCH_BYTES):
            affordable = int(weight(records) * _BATCH_SECONDS / max(seconds, 1e-6))
            self.budget = max(1, min(affordable, self.budget * _GROWTH, _MOST_BATCH_BYTES))
        return inspected

    async def _on_a_thread(
        self, router: Router, records: list[Record], size: int, topic_id: bytes
    ) -> list[Inspected]:
        has_model = router.policy.pii.ner
        thread = self._own_thread if has_model else self._shared_thread
        self._progress.excuse(size * (_MODEL_SECONDS_PER_BYTE if has_model else _SECONDS_PER_BYTE))
        try:
            work = partial(router.inspect, records, topic_id)
            # A model takes minutes over a large record, and no other pipeline may wait for that.
            weighed = 0 if has_model else size
            return await asyncio.wrap_future(thread.submit(alone_if_large, weighed, work))
        finally:
            self._progress.excuse(0)


def _slices(records: list[Record]) -> Iterator[tuple[list[Record], int]]:
    start = size = 0
    for index, record in enumerate(records, 1):
        size += (own := size_of(record))
        if size >= _SLICE_BYTES or own > _LARGE_RECORD_BYTES:
            yield records[start:index], size
            start, size = index, 0
    if start < len(records):
        yield records[start:], size

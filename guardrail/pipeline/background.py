"""Observers hand their slow work to the background, and never wait for it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from guardrail.config.model import KafkaSettings
from guardrail.kafka.best_effort import BestEffortProducer
from guardrail.pipeline.executor import Executor
from guardrail.telemetry.logs import get_logger
from guardrail.telemetry.registry import Registry

T = TypeVar("T")

_TICK_SECONDS = 1
_DRAIN_SECONDS = 2
_MOST_PENDING_BYTES = 32 << 20
_OVERHEAD_BYTES = 4096


class BackgroundExecutor:
    """It has a thread, a producer and a timer. Each refuses or drops what would pile up."""

    def __init__(self, kafka: KafkaSettings, registry: Registry) -> None:
        self.producer = BestEffortProducer(kafka, registry)
        # Each is called every second, and at the end.
        self.timers: list[Callable[[], None]] = []
        self._thread = Executor()
        self._pending: dict[asyncio.Future[Any], int] = {}
        self._pending_bytes = 0

    def submit(self, size: int, work: Callable[[], T], then: Callable[[T], None]) -> bool:
        """Run `work` on the thread, and `then` on the loop. False if too much is waiting."""
        if self._pending_bytes >= _MOST_PENDING_BYTES:
            return False

        def finish(done: asyncio.Future[T]) -> None:
            self._pending_bytes -= self._pending.pop(done)
            if done.cancelled():
                return
            if error := done.exception():
                get_logger().error("a sampled record could not be handled", exc_info=error)
            else:
                then(done.result())

        future = self._thread.submit(work, size)
        self._pending[future] = size + _OVERHEAD_BYTES
        self._pending_bytes += size + _OVERHEAD_BYTES
        future.add_done_callback(finish)
        return True

    @asynccontextmanager
    async def running(self, after: asyncio.Task[None] | None = None) -> AsyncIterator[None]:
        """Nothing is written before `after` is done. It is cancelled at the end."""

        async def write() -> None:
            if after:
                await after
            await self.producer.run()

        tasks = [asyncio.create_task(write()), asyncio.create_task(self._keep_time())]
        try:
            yield
        finally:
            try:
                self._tick()
                if self._pending:
                    await asyncio.wait(self._pending, timeout=_DRAIN_SECONDS / 2)
                await self.producer.empty(_DRAIN_SECONDS)
            finally:
                self._thread.close()
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            self._tick()

    def _tick(self) -> None:
        for timer in self.timers:
            try:
                timer()
            except Exception as error:
                get_logger().error("counts could not be reported", exc_info=error)

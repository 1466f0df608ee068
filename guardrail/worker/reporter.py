"""This module tells Kafka of HTTP calls. No call ever waits for it, or fails because of it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache, partial

from guardrail.config.model import Config
from guardrail.kafka.admin import KafkaAdmin
from guardrail.kafka.errors import StartupError
from guardrail.kafka.retrying import Backoff
from guardrail.pipeline import Observer, Observers, Outcome, Pipeline
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.pipeline.quarantine import is_quarantined, quarantine_message
from guardrail.telemetry.logs import get_logger
from guardrail.telemetry.registry import Registry
from guardrail.worker.features import observers_of
from guardrail.worker.topics import create_topics

# Calls are looked at together, which costs each of them less.
_GATHER_SECONDS = 0.05
_GATHER_BYTES = 4 * 1024 * 1024
_LONGEST_RETRY_SECONDS = 30


class KafkaReporter(Observer):
    """It quarantines calls as best it can, and shows them to the observers that a relay has."""

    def __init__(self, config: Config, registry: Registry) -> None:
        assert config.kafka
        self._config, self._admin = config, KafkaAdmin(config.kafka)
        self._background = background = BackgroundExecutor(config.kafka, registry)
        self._observer = cache(lambda it: Observers(observers_of(it, config, background, registry)))
        self._calls: defaultdict[Pipeline, list[Outcome]] = defaultdict(list)
        self._gathered_bytes = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._background.running(after=asyncio.create_task(self._create_topics())):
            try:
                yield
            finally:
                self._look()

    def settled(self, outcomes: Sequence[Outcome], pipeline: Pipeline) -> None:
        for each in outcomes:
            if not self._calls:
                asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._look)
            self._calls[pipeline].append(light := each.without_output(spans=()))
            self._gathered_bytes += len(light.payload)
            if self._gathered_bytes > _GATHER_BYTES:
                self._look()

    def _look(self) -> None:
        calls, self._calls, self._gathered_bytes = self._calls, defaultdict(list), 0
        for pipeline, outcomes in calls.items():
            for each in outcomes:
                if is_quarantined(each.decision):
                    message = partial(quarantine_message, self._config.topics.quarantine, pipeline)
                    self._background.producer.put("quarantine", message(each), message(each, False))
            self._observer(pipeline.name).settled(outcomes, pipeline)

    async def _create_topics(self) -> None:
        backoff = Backoff(_LONGEST_RETRY_SECONDS)
        while True:
            try:
                return await create_topics(self._admin, self._config, ["serve"])
            except StartupError as error:
                # Before the first call, a worker that can't start is about to say so itself.
                if self._observer.cache_info().currsize:
                    get_logger().warning("calls are served without the broker", reason=str(error))
            finally:
                await self._admin.close()
            await asyncio.sleep(backoff.next())

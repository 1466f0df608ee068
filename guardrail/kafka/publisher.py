"""This module writes our own records, and raises unless each has arrived."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from guardrail.config.model import KafkaSettings
from guardrail.kafka.broker import KafkaBroker
from guardrail.kafka.records import Message, ProduceResult
from guardrail.kafka.writer import BatchWriter, Reroute


class Publisher:
    """Its writes take turns. With a transactional id, each is all or nothing."""

    def __init__(self, kafka: KafkaSettings, transactional_id: str | None = None) -> None:
        self._producer = KafkaBroker(kafka).producer(transactional_id)
        self.start, self.close = self._producer.start, self._producer.close
        self._writer = BatchWriter(self._producer)
        self._writing = asyncio.Lock()

    async def write(
        self, messages: Iterable[Message], reroute: Reroute = lambda _: None
    ) -> list[ProduceResult]:
        """Wait out an outage, or raise `TopicError`. After a `RecordError` it still works."""
        # A cancelled write must not leave the next to overtake it, or a transaction open.
        writing = asyncio.ensure_future(self._write(list(messages), reroute))
        writing.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(writing)

    async def _write(self, messages: list[Message], reroute: Reroute) -> list[ProduceResult]:
        async with self._writing:
            if self._producer.is_transactional:
                await self._producer.begin()
            written, refused = await self._writer.write(messages, reroute)
            if self._producer.is_transactional:
                await (self._producer.abort() if refused else self._producer.commit())
        if refused:
            raise refused[0].error
        return written


@asynccontextmanager
async def publishing(kafka: KafkaSettings) -> AsyncIterator[Publisher]:
    """Yield a started publisher, and close it for certain."""
    publisher = Publisher(kafka)
    try:
        await publisher.start()
        yield publisher
    finally:
        await publisher.close()

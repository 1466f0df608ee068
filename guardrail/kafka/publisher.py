"""Write our own records, and learn that each has arrived."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.partitioner import murmur2

from guardrail.config.model import KafkaSettings
from guardrail.kafka.connection import connection
from guardrail.kafka.errors import RecordError, TopicError
from guardrail.kafka.producer import (
    BAD_RECORD,
    BATCH_BYTES,
    Producer,
    ProduceResult,
    RecordBatch,
)
from guardrail.kafka.records import Header


class Message(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Sequence[Header] = ()
    # None means now.
    timestamp: int | None = None
    # Taken modulo the topic's partitions. None leaves it to the key, as Kafka's clients do.
    partition: int | None = None

    def __repr__(self) -> str:
        return f"<message for {self.topic}>"


class Publisher:
    """With a transactional id, each `write` is all or nothing."""

    def __init__(self, kafka: KafkaSettings, transactional_id: str | None = None) -> None:
        self._producer = Producer(connection(kafka), transactional_id)
        self._codec = kafka.compression
        self._writing = asyncio.Lock()

    async def start(self) -> None:
        await self._producer.start()

    async def close(self) -> None:
        await self._producer.close()

    async def write(self, messages: Iterable[Message]) -> list[ProduceResult[Message]]:
        """Waits out an outage. After `RecordError` the publisher still works."""
        # A cancelled write must not leave the next to overtake it, or a transaction open.
        writing = asyncio.ensure_future(self._write(list(messages)))
        writing.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(writing)

    async def _write(self, messages: list[Message]) -> list[ProduceResult[Message]]:
        producer = self._producer
        async with self._writing:
            queues = await self._queues(messages)
            if not producer.is_transactional:
                return await self._send(queues)
            await producer.begin()
            try:
                landed = await self._send(queues)
            except RecordError:
                await producer.abort()
                raise
            await producer.end()
            return landed

    async def _queues(self, messages: list[Message]) -> dict[TopicPartition, list[Message]]:
        counts = {}
        for topic in {each.topic for each in messages}:
            count = await self._producer.partition_count(topic)
            if isinstance(count, Exception):
                raise TopicError(topic, type(count).__name__)
            counts[topic] = count
        queues = defaultdict(list)
        for each in messages:
            number = each.partition
            if number is None:
                number = murmur2(each.key or b"") & 0x7FFFFFFF
            queues[TopicPartition(each.topic, number % counts[each.topic])].append(each)
        return queues

    async def _send(
        self, queues: dict[TopicPartition, list[Message]]
    ) -> list[ProduceResult[Message]]:
        landed = []
        in_transaction = self._producer.is_transactional
        while queues:
            batches = {
                place: RecordBatch(queue, BATCH_BYTES, self._codec, in_transaction)
                for place, queue in queues.items()
            }
            outcomes = await self._producer.send(batches)
            for (place, batch), error in zip(batches.items(), outcomes, strict=True):
                if error:
                    failure = RecordError if isinstance(error, BAD_RECORD) else TopicError
                    raise failure(place.topic, type(error).__name__)
                landed.append(
                    ProduceResult(place, batch.offset, queues[place][: batch.record_count()])
                )
                del queues[place][: batch.record_count()]
                if not queues[place]:
                    del queues[place]
        return landed

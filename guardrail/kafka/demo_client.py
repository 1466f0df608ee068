"""A small Kafka client that plays the applications on both sides of the demo."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from guardrail.kafka.records import Record


class DemoClient:
    """It plays the applications on both sides of the demo."""

    def __init__(self, producer: Any, consumer: Any) -> None:
        self._producer = producer
        self._consumer = consumer

    async def send(self, topic: str, values: Sequence[bytes]) -> None:
        """To one partition, so that they stay in order."""
        await asyncio.gather(*[await self._producer.send(topic, it, partition=0) for it in values])

    async def receive(self) -> Record:
        record: Record = await self._consumer.getone()
        return record


@asynccontextmanager
async def connected(address: str, topics: Sequence[str]) -> AsyncIterator[DemoClient]:
    """A client that reads `topics` from their beginning."""
    async with (
        AIOKafkaProducer(bootstrap_servers=address) as producer,
        AIOKafkaConsumer(
            *topics, bootstrap_servers=address, auto_offset_reset="earliest", fetch_max_wait_ms=50
        ) as consumer,
    ):
        yield DemoClient(producer, consumer)

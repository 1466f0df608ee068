"""Read topics in no consumer group: follow them from their start, or fetch a single record."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError as KafkaError
from aiokafka.errors import TopicAuthorizationFailedError as TopicAuthorizationFailedError

from guardrail.config.model import KafkaSettings
from guardrail.kafka.connection import connection, diagnose
from guardrail.kafka.errors import StartupError
from guardrail.kafka.internals.clients import abandon, client_of
from guardrail.kafka.internals.fetching import BoundedConsumer
from guardrail.kafka.records import Record
from guardrail.kafka.tasks import TaskTracker

_CONNECT_SECONDS = 10
_SILENT_SECONDS = 30
_BATCH_RECORDS = 200
_POLL_MILLISECONDS = 200


@asynccontextmanager
async def groupless(kafka: KafkaSettings, wait_ms: int = 200) -> AsyncIterator[Any]:
    """A started consumer that commits nothing, and is closed for certain."""
    tasks, consumer = TaskTracker(), None
    try:
        try:
            consumer = BoundedConsumer(
                **connection(kafka),
                auto_offset_reset="earliest",
                fetch_max_wait_ms=wait_ms,
            )
            async with asyncio.timeout(_CONNECT_SECONDS):
                with tasks.entered():
                    await consumer.start()
        except (KafkaError, OSError):
            raise StartupError(await diagnose(kafka)) from None
        yield consumer
    finally:
        if consumer:
            await abandon(consumer, tasks)


async def partitions_of(consumer: Any, topics: Collection[str]) -> list[TopicPartition]:
    """Of the topics that exist and that we may see."""
    # Asking for one by name could have the broker create it.
    cluster = await client_of(consumer).fetch_all_metadata()
    return [
        TopicPartition(topic, number)
        for topic in topics
        for number in cluster.partitions_for_topic(topic) or ()
    ]


async def fetch(consumer: Any) -> Any:
    """Return the next records of each partition."""
    return await consumer.getmany(timeout_ms=_POLL_MILLISECONDS, max_records=_BATCH_RECORDS)


class OffsetReader:
    """Random access, one request at a time. Neighbours in rising order come from one fetch."""

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._known: set[TopicPartition] = set()
        self._place: TopicPartition | None = None
        self._nearby: dict[int, Record] = {}
        self._busy = asyncio.Lock()

    async def record(self, topic: str, partition: int, offset: int) -> Record | None:
        """None if it is not there: expired, compacted away or never committed."""
        place = TopicPartition(topic, partition)
        async with self._busy:
            if place != self._place or offset not in self._nearby:
                nearby = await self._from(place, offset)
                self._place, self._nearby = place, {each.offset: each for each in nearby}
            return self._nearby.get(offset)

    async def between(
        self, topic: str, partition: int, since: int, until: int
    ) -> AsyncIterator[Record]:
        """From about that span of time. `partition` is taken modulo the topic's partitions."""
        if not (places := await partitions_of(self._consumer, [topic])):
            return
        place = TopicPartition(topic, partition % len(places))
        start = (await self._consumer.offsets_for_times({place: max(since, 0)}))[place]
        offset = start.offset if start else -1
        while True:
            async with self._busy:
                records = await self._from(place, offset)
            for record in records:
                yield record
            if not records or records[-1].timestamp > until:
                return
            offset = records[-1].offset + 1

    async def _from(self, place: TopicPartition, offset: int) -> list[Record]:
        consumer = self._consumer
        if place not in self._known:
            self._known.update(await partitions_of(consumer, [place.topic]))
        if place not in self._known or offset < 0:
            return []
        if consumer.assignment() != {place}:
            consumer.assign([place])
        consumer.pause(place)
        end = (await consumer.end_offsets([place]))[place]
        consumer.seek(place, offset)
        consumer.resume(place)
        deadline = time.monotonic() + _SILENT_SECONDS
        try:
            while offset < end:
                if records := (await fetch(consumer)).get(place):
                    return list(records)
                if time.monotonic() > deadline:
                    raise StartupError(f"the broker stopped sending the records of {place.topic}")
                offset = await consumer.position(place)
            return []
        finally:
            consumer.pause(place)

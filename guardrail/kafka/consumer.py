"""A pipeline's consumer: where it starts, what it fetches, and what it can no longer get."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from guardrail.config.model import KafkaSettings, PipelineSettings
from guardrail.kafka.connection import Connection
from guardrail.kafka.internals.clients import check_alive, group_timing, leave_group
from guardrail.kafka.internals.fetching import use_bounded_reader
from guardrail.kafka.internals.offsets import committed_offsets
from guardrail.kafka.internals.topic_ids import topic_id
from guardrail.kafka.records import Record, size_of
from guardrail.kafka.tasks import TaskTracker
from guardrail.pipeline.metrics import Metrics
from guardrail.telemetry.logs import get_logger

# What a record costs in memory and time whatever its length, in bytes of text.
RECORD_OVERHEAD = 300
# A batch is taken a few records at a time, so that it ends soon after it weighs enough.
_HELPING_RECORDS = 25
_FETCH_BYTES = 8 * 1024 * 1024
_FETCH_WAIT_MILLISECONDS = 200
# A transaction takes five requests, so the broker is asked to gather records for each.
_GATHERING = {"fetch_min_bytes": 256 * 1024, "fetch_max_wait_ms": 100}
_IDENTITY_SECONDS = 5
_RETRY_SECONDS = 0.2

T = TypeVar("T")


def weight(records: Collection[Record]) -> int:
    return sum(map(size_of, records)) + RECORD_OVERHEAD * len(records)


class GroupConsumer:
    def __init__(
        self,
        pipeline: PipelineSettings,
        kafka: KafkaSettings,
        connection: Connection,
        metrics: Metrics,
    ) -> None:
        use_bounded_reader()
        self.group = f"{kafka.group}.relay.{pipeline.name}"
        self.topic_id = b""
        self.scope = TaskTracker()
        self._pipeline = pipeline
        self._metrics = metrics
        self._log = get_logger(pipeline=pipeline.name)
        self._identify_at = 0.0
        self._has_begun = False
        waiting = {"fetch_max_wait_ms": _FETCH_WAIT_MILLISECONDS}
        self._consumer = AIOKafkaConsumer(
            **connection,
            **(_GATHERING if kafka.delivery == "exactly_once" else waiting),
            **group_timing(kafka),
            group_id=self.group,
            enable_auto_commit=False,
            # "earliest" would pass over expired records in silence.
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_bytes=_FETCH_BYTES,
        )

    def place(self, partition: int) -> TopicPartition:
        return TopicPartition(self._pipeline.source, partition)

    async def join(self, listener: ConsumerRebalanceListener) -> None:
        self._consumer.subscribe([self._pipeline.source], listener=listener)
        await self._consumer.start()

    async def leave(self) -> None:
        await leave_group(self._consumer, self.scope)

    def check(self) -> None:
        check_alive(self._consumer)

    def withhold(self, partitions: Collection[int]) -> None:
        """Fetch nothing from these, and look up no offset for them, until `begin`."""
        self._has_begun = False
        for place in map(self.place, partitions):
            self._consumer.pause(place)
            self._consumer.seek(place, 0)

    async def begin(self, partitions: list[int]) -> dict[int, int]:
        """Seek to the committed offsets, and return them. A new group starts at the earliest."""
        if not partitions:
            return {}
        consumer, topic = self._consumer, self._pipeline.source
        self.topic_id = await _patiently(lambda: topic_id(consumer, topic))
        committed = await _patiently(lambda: committed_offsets(consumer, topic, partitions))
        new = [self.place(number) for number in partitions if number not in committed]
        starts = {self.place(number): offset for number, offset in committed.items()}
        for place, offset in (starts | await consumer.beginning_offsets(new)).items():
            consumer.seek(place, offset)
            consumer.resume(place)
        self._has_begun = True
        return committed

    async def fetch(self, budget: int, seconds: float) -> tuple[dict[int, list[Record]], bool]:
        """Records by partition, and whether they weigh `budget`, so that more may be waiting."""
        await self._notice_a_new_topic()
        fetched: dict[int, list[Record]] = {}
        size = 0
        most = max(1, min(_HELPING_RECORDS, budget // (4 * 1024)))
        while size < budget:
            try:
                helping = await self._consumer.getmany(
                    timeout_ms=0 if fetched else seconds * 1000, max_records=most
                )
            except errors.OffsetOutOfRangeError as error:
                await self._find_the_log(*error.args[0].popitem())
                break
            if not helping:
                break
            for place, records in helping.items():
                fetched.setdefault(place.partition, []).extend(records)
                size += weight(records)
        return fetched, size >= budget

    async def position(self, partition: int) -> int:
        """Past the last record fetched, and past transaction markers and aborted records too."""
        if not self._has_begun:
            raise errors.IllegalStateError("a placeholder must never be committed")
        offset: int = await self._consumer.position(self.place(partition))
        return offset

    def end(self, partition: int) -> int | None:
        """How far a committed reader could get, as of the last fetch."""
        offset: int | None = self._consumer.last_stable_offset(self.place(partition))
        return offset

    def seek(self, partition: int, offset: int) -> None:
        self._consumer.seek(self.place(partition), offset)

    def pause(self, partition: int) -> None:
        self._consumer.pause(self.place(partition))

    def resume(self, partition: int) -> None:
        self._consumer.resume(self.place(partition))

    async def commit(self, offsets: Mapping[int, int]) -> None:
        await self._consumer.commit({self.place(each): offsets[each] for each in offsets})

    async def _find_the_log(self, place: TopicPartition, offset: int) -> None:
        first = (await self._consumer.beginning_offsets([place]))[place]
        if offset < first:
            self._metrics.expired.labels(self._pipeline.name).inc(first - offset)
            self._log.error(
                "records expired before they were read",
                partition=place.partition,
                first_offset=offset,
                records=first - offset,
            )
            self._consumer.seek(place, first)
        elif offset > (await self._consumer.end_offsets([place]))[place]:
            self._start_over(place, first, "the partition now ends before our offset")

    async def _notice_a_new_topic(self) -> None:
        """One that replaced ours between two fetches may already be longer than our offset."""
        places = list(self._consumer.assignment())
        if not places or time.monotonic() < self._identify_at:
            return
        self._identify_at = time.monotonic() + _IDENTITY_SECONDS
        try:
            current = await topic_id(self._consumer, self._pipeline.source)
        except errors.KafkaError:
            return
        if current != self.topic_id:
            for place, first in (await self._consumer.beginning_offsets(places)).items():
                self._start_over(place, first, "the topic was replaced")
            self.topic_id = current

    def _start_over(self, place: TopicPartition, first: int, why: str) -> None:
        self._metrics.source_resets.labels(self._pipeline.name).inc()
        self._log.error(f"{why}; reading it from its start", partition=place.partition)
        self._consumer.seek(place, first)


async def _patiently(ask: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await ask()
        except errors.KafkaError as error:
            if not (error.retriable or isinstance(error, errors.GroupLoadInProgressError)):
                raise
        await asyncio.sleep(_RETRY_SECONDS)

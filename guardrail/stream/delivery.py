"""Write records in batches, in order, and learn the fate of every one."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer, errors
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch

from guardrail.config.model import KafkaSettings
from guardrail.stream.cluster import connection
from guardrail.stream.records import Write

# Under the broker's default limit of about 1 MiB a batch.
_BATCH_BYTES = 900_000
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
# aiokafka has no class for INVALID_RECORD, such as a null key on a compacted topic.
_INVALID = (errors.InvalidTimestampError, errors.CorruptRecordException, errors.UnknownError)


class Refusal(NamedTuple):
    write: Write
    error: BaseException

    @property
    def too_large(self) -> bool:
        return isinstance(self.error, _TOO_LARGE)

    @property
    def blames_record(self) -> bool:
        """Otherwise the topic is at fault, and would refuse any other record too."""
        return isinstance(self.error, _TOO_LARGE + _INVALID)


class _Queue:
    """The writes for one partition of one topic."""

    def __init__(self, topic: str, partition: int, writes: list[Write]) -> None:
        self.topic = topic
        self.partition = partition
        self.writes = writes
        self.most_records = len(writes)


class Delivery:
    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._producer: Any = None
        self._batch_bytes: dict[str, int] = {}

    async def start(self) -> None:
        self._producer = AIOKafkaProducer(
            **connection(self._kafka), enable_idempotence=True, max_batch_size=_BATCH_BYTES
        )
        await self._producer.start()

    async def stop(self) -> None:
        if self._producer is not None:
            await self._producer.stop()

    async def send(self, writes: Sequence[Write]) -> list[Refusal]:
        """Returns once the broker has confirmed or refused each write. Outages are waited out."""
        refusals: list[Refusal] = []
        queues = await self._queues(writes)
        # One batch per partition at a time: if it is refused, none may have overtaken it.
        while queues:
            batches = [self._fill(queue) for queue in queues]
            sending = map(self._send, queues, batches)
            outcomes = await asyncio.gather(*sending, return_exceptions=True)
            for queue, batch, error in zip(queues, batches, outcomes, strict=True):
                if error is None:
                    del queue.writes[: batch.record_count()]
                    queue.most_records *= 2
                else:
                    refusals += self._narrow_down(queue, batch, error)
            if any(outcomes):
                # aiokafka keeps counting sequence numbers past a refused batch, after which the
                # broker refuses everything from that producer.
                await self.stop()
                await self.start()
            queues = [queue for queue in queues if queue.writes]
        return refusals

    async def _queues(self, writes: Sequence[Write]) -> list[_Queue]:
        sizes = {}
        for topic in {write.topic for write in writes}:
            sizes[topic] = len(await self._producer.partitions_for(topic))
        grouped = defaultdict(list)
        for write in writes:
            # A source partition goes to one partition, so the order of each key survives.
            grouped[write.topic, write.origin.source.partition % sizes[write.topic]].append(write)
        return [_Queue(topic, partition, group) for (topic, partition), group in grouped.items()]

    def _fill(self, queue: _Queue) -> Any:
        batch = self._producer.create_batch()
        if len(queue.writes[0].value or b"") > _BATCH_BYTES:
            # It may have fitted into its source only because it was compressed there.
            batch = BatchBuilder(_BATCH_BYTES, DefaultRecordBatch.CODEC_GZIP)
        limit = self._batch_bytes.get(queue.topic)
        for write in queue.writes[: queue.most_records]:
            if limit and batch.record_count() and batch.size() + len(write.value or b"") > limit:
                break
            added = batch.append(
                key=write.key, value=write.value, timestamp=write.timestamp, headers=write.headers
            )
            if added is None:
                break
        return batch

    async def _send(self, queue: _Queue, batch: Any) -> None:
        await (await self._producer.send_batch(batch, queue.topic, partition=queue.partition))

    def _narrow_down(self, queue: _Queue, batch: Any, error: BaseException) -> list[Refusal]:
        first = Refusal(queue.writes[0], error)
        if not first.blames_record:
            writes, queue.writes = queue.writes, []
            return [Refusal(write, error) for write in writes]
        if batch.record_count() == 1:
            del queue.writes[0]
            return [first]
        queue.most_records = batch.record_count() // 2
        if first.too_large:
            self._batch_bytes[queue.topic] = batch.size() // 2
        return []

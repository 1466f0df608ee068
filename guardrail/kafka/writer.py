"""Write records in batches, in order, and learn the fate of every one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from aiokafka import TopicPartition

from guardrail.kafka import producer
from guardrail.kafka.producer import (
    BAD_RECORD,
    BATCH_BYTES,
    TOO_LARGE,
    Producer,
    RecordBatch,
)
from guardrail.kafka.records import Write, size_of

# Past its limit for a request, a broker hangs up instead of refusing.
_PLAIN_BYTES = 16 * 1024 * 1024

ProduceResult = producer.ProduceResult[Write]
Reroute = Callable[[Write, bool], list[Write] | None]


class RefusedWrite(NamedTuple):
    write: Write
    error: BaseException

    @property
    def too_large(self) -> bool:
        return isinstance(self.error, TOO_LARGE)

    @property
    def blames_record(self) -> bool:
        """Otherwise the topic is at fault, and would refuse any other record too."""
        return isinstance(self.error, BAD_RECORD)


@dataclass(slots=True, repr=False)
class _Queue:
    """The writes for one partition of one topic."""

    writes: list[Write]
    most_records: int
    # Set once the first write has been refused as too large without compression.
    compresses_first: bool = False


class BatchWriter:
    def __init__(self, producer: Producer, codec: str) -> None:
        self.producer = producer
        self._landed: list[ProduceResult] = []
        self._codec = codec
        self._batch_bytes: dict[str, int] = {}

    async def deliver(self, writes: list[Write], reroute: Reroute) -> list[RefusedWrite]:
        """Deliver the writes or their replacements; return the ones with nowhere left to go."""
        stuck, self._landed = [], []
        while writes:
            refusals, writes = await self._send(writes), []
            for refusal in refusals:
                if refusal.blames_record and (instead := reroute(refusal.write, refusal.too_large)):
                    writes += instead
                else:
                    stuck.append(refusal)
        return stuck

    def take_landed(self) -> list[ProduceResult]:
        """What the last call to `deliver` has written."""
        landed, self._landed = self._landed, []
        return landed

    async def _send(self, writes: list[Write]) -> list[RefusedWrite]:
        queues, refusals = await self._queues(writes)
        # One batch per partition at a time: if it is refused, none may have overtaken it.
        while queues:
            batches = {place: self._fill(place.topic, queue) for place, queue in queues.items()}
            outcomes = await self.producer.send(batches)
            for (place, batch), error in zip(batches.items(), outcomes, strict=True):
                queue = queues[place]
                if error is None:
                    count = batch.record_count()
                    self._landed.append(ProduceResult(place, batch.offset, queue.writes[:count]))
                    del queue.writes[:count]
                    queue.most_records *= 2
                    queue.compresses_first = False
                else:
                    refusals += self._narrow_down(place.topic, queue, batch, error)
                if not queue.writes:
                    del queues[place]
        return refusals

    async def _queues(
        self, writes: Iterable[Write]
    ) -> tuple[dict[TopicPartition, _Queue], list[RefusedWrite]]:
        groups = defaultdict(list)
        for write in writes:
            groups[write.topic, write.origin.source.partition].append(write)
        topics = {topic for topic, _ in groups}
        counts = {topic: await self.producer.partition_count(topic) for topic in topics}
        queues: dict[TopicPartition, _Queue] = {}
        refusals = []
        for (topic, source_partition), group in groups.items():
            count = counts[topic]
            if isinstance(count, Exception):
                refusals += [RefusedWrite(write, count) for write in group]
                continue
            # A source partition goes to one partition, so the order of each key survives.
            queue = queues.setdefault(
                TopicPartition(topic, source_partition % count), _Queue([], 0)
            )
            queue.writes += group
            queue.most_records += len(group)
        return queues, refusals

    def _fill(self, topic: str, queue: _Queue) -> RecordBatch:
        limit = self._batch_bytes.get(topic, BATCH_BYTES)
        writes, in_transaction = queue.writes[: queue.most_records], self.producer.is_transactional
        if self._codec == "none" and (queue.compresses_first or size_of(writes[0]) > _PLAIN_BYTES):
            return RecordBatch(writes[:1], limit, "gzip", in_transaction)
        return RecordBatch(writes, limit, self._codec, in_transaction)

    def _narrow_down(
        self, topic: str, queue: _Queue, batch: RecordBatch, error: BaseException
    ) -> list[RefusedWrite]:
        first = RefusedWrite(queue.writes[0], error)
        if not first.blames_record:
            writes, queue.writes = queue.writes, []
            return [RefusedWrite(write, error) for write in writes]
        if batch.record_count() == 1:
            # It may have fitted into its source only because it was compressed there.
            may_shrink = first.too_large and batch.plain_bytes > BATCH_BYTES
            queue.compresses_first = may_shrink and not queue.compresses_first
            if queue.compresses_first:
                return []
            del queue.writes[0]
            return [first]
        queue.most_records = batch.record_count() // 2
        if first.too_large:
            self._batch_bytes[topic] = batch.plain_bytes // 2
        return []

"""This module writes messages in batches and in order, and learns the fate of every one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from aiokafka.partitioner import murmur2

from guardrail.kafka.errors import RecordError, RecordTooLargeError, TopicError
from guardrail.kafka.interfaces import Batch, Producer
from guardrail.kafka.records import Message, ProduceResult, TopicPartition
from guardrail.kafka.sizes import size_of

# Under the broker's default limit of about 1 MiB a batch.
_BATCH_BYTES = 900_000
# Past its limit for a request, a broker hangs up instead of refusing.
_PLAIN_BYTES = 16 * 1024 * 1024


class RefusedWrite(NamedTuple):
    """The broker did not write `message`, and would not on a second try."""

    message: Message
    error: TopicError


class WriteResult(NamedTuple):
    """Each message is in one of these lists, unless others were written in its place."""

    written: list[ProduceResult]
    refused: list[RefusedWrite]


# It returns what to write in place of a record that the broker refused, or None to give up.
Reroute = Callable[[RefusedWrite], list[Message] | None]


@dataclass(slots=True, repr=False)
class _Queue:
    messages: list[Message]
    most_records: int
    # Set once the first message has been refused as too large without compression.
    compresses_first: bool = False


class BatchWriter:
    """It halves a refused batch until the record at fault is alone. Nothing overtakes that one."""

    def __init__(self, producer: Producer) -> None:
        self.producer = producer
        self._batch_bytes: dict[str, int] = {}

    async def write(self, messages: list[Message], reroute: Reroute) -> WriteResult:
        result = WriteResult([], [])
        while messages:
            refusals, messages = await self._send(messages, result.written), []
            for each in refusals:
                if isinstance(each.error, RecordError) and (instead := reroute(each)) is not None:
                    messages += instead
                else:
                    result.refused.append(each)
        return result

    async def _send(
        self, messages: list[Message], written: list[ProduceResult]
    ) -> list[RefusedWrite]:
        queues, refusals = await self._queues(messages)
        # One batch per partition at a time: if it is refused, none may have overtaken it.
        while queues:
            batches = {place: self._fill(place.topic, queue) for place, queue in queues.items()}
            results = await self.producer.send(batches)
            for (place, batch), result in zip(batches.items(), results, strict=True):
                queue = queues[place]
                if isinstance(result, int):
                    written.append(ProduceResult(place, result, queue.messages[: batch.count]))
                    del queue.messages[: batch.count]
                    queue.most_records *= 2
                    queue.compresses_first = False
                else:
                    refusals += self._narrow_down(queue, batch, result)
                if not queue.messages:
                    del queues[place]
        return refusals

    async def _queues(
        self, messages: Iterable[Message]
    ) -> tuple[dict[TopicPartition, _Queue], list[RefusedWrite]]:
        groups = defaultdict(list)
        for each in messages:
            if (number := each.partition) is None:
                number = murmur2(each.key or b"") & 0x7FFFFFFF
            groups[each.topic, number].append(each)
        topics = {topic for topic, _ in groups}
        counts = {topic: await self.producer.partition_count(topic) for topic in topics}
        queues: dict[TopicPartition, _Queue] = {}
        refusals = []
        for (topic, number), group in groups.items():
            if isinstance(count := counts[topic], TopicError):
                refusals += [RefusedWrite(each, count) for each in group]
            else:
                queue = queues.setdefault(TopicPartition(topic, number % count), _Queue([], 0))
                queue.messages += group
                queue.most_records += len(group)
        return queues, refusals

    def _fill(self, topic: str, queue: _Queue) -> Batch:
        compress = queue.compresses_first or size_of(queue.messages[0]) > _PLAIN_BYTES
        messages = queue.messages[: 1 if compress else queue.most_records]
        return self.producer.batch(messages, self._batch_bytes.get(topic, _BATCH_BYTES), compress)

    def _narrow_down(self, queue: _Queue, batch: Batch, error: TopicError) -> list[RefusedWrite]:
        if not isinstance(error, RecordError):
            messages, queue.messages = queue.messages, []
            return [RefusedWrite(each, error) for each in messages]
        is_too_large = isinstance(error, RecordTooLargeError)
        if batch.count == 1:
            # It may have fitted into its source only because it was compressed there.
            may_shrink = is_too_large and batch.plain_bytes > _BATCH_BYTES
            queue.compresses_first = may_shrink and not queue.compresses_first
            return [] if queue.compresses_first else [RefusedWrite(queue.messages.pop(0), error)]
        queue.most_records = batch.count // 2
        if is_too_large:
            self._batch_bytes[error.topic] = batch.plain_bytes // 2
        return []

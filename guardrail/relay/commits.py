"""The two ways to tie a batch's writes to its offset."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from guardrail.config.model import KafkaSettings
from guardrail.kafka.connection import Connection
from guardrail.kafka.consumer import GroupConsumer
from guardrail.kafka.producer import Producer
from guardrail.kafka.records import Inspected, Write
from guardrail.kafka.writer import BatchWriter, ProduceResult, RefusedWrite
from guardrail.relay.routing import Router


@dataclass(slots=True, repr=False)
class PartitionBatch:
    """Records from one source partition, and the writes that are still owed for them."""

    records: list[Inspected]
    owed: list[Write]
    next_offset: int


class CommitStrategy(Protocol):
    # Whether a batch's offset is committed once `write` has returned without a refusal for it.
    commits_with_writes: bool

    async def start(self) -> None: ...

    async def write(
        self, batches: Mapping[int, PartitionBatch], router: Router
    ) -> list[RefusedWrite]:
        """Returns the writes that nothing would take. Their batches are left ready for a retry."""

    def take_published(self) -> list[ProduceResult]:
        """What the last `write` has made readable."""

    async def commit(self, offsets: Mapping[int, int]) -> None: ...

    async def close(self) -> None: ...


class AtLeastOnce:
    """Offsets are committed some time after the broker has confirmed their records' writes."""

    commits_with_writes = False

    def __init__(self, kafka: KafkaSettings, connection: Connection, source: GroupConsumer) -> None:
        self._source = source
        self._delivery = BatchWriter(Producer(connection), kafka.compression)

    async def start(self) -> None:
        await self._delivery.producer.start()

    async def write(
        self, batches: Mapping[int, PartitionBatch], router: Router
    ) -> list[RefusedWrite]:
        writes: list[Write] = []
        for batch in batches.values():
            writes += batch.owed
            batch.owed = []
        stuck = await self._delivery.deliver(writes, router.reroute)
        for write, _ in stuck:
            batches[write.origin.source.partition].owed.append(write)
        return stuck

    def take_published(self) -> list[ProduceResult]:
        return self._delivery.take_landed()

    async def commit(self, offsets: Mapping[int, int]) -> None:
        await self._source.commit(offsets)

    async def close(self) -> None:
        await self._delivery.producer.close()


class ExactlyOnce:
    """Each partition's batch is one transaction: sink, quarantine, originals and offset.

    The transactional id names the source partition, so starting a producer fences the partition's
    last owner. For that reason a producer is started once, on assignment, and never replaced.
    """

    commits_with_writes = True

    def __init__(
        self,
        kafka: KafkaSettings,
        connection: Connection,
        source: GroupConsumer,
        partitions: Iterable[int],
    ) -> None:
        self._source = source
        self._deliveries = {
            number: BatchWriter(Producer(connection, f"{source.group}.{number}"), kafka.compression)
            for number in partitions
        }

    async def start(self) -> None:
        await asyncio.gather(*(each.producer.start() for each in self._deliveries.values()))

    async def write(
        self, batches: Mapping[int, PartitionBatch], router: Router
    ) -> list[RefusedWrite]:
        outcomes = await asyncio.gather(
            *(self._write(number, batch, router) for number, batch in batches.items())
        )
        return [refusal for stuck in outcomes for refusal in stuck]

    def take_published(self) -> list[ProduceResult]:
        return [each for delivery in self._deliveries.values() for each in delivery.take_landed()]

    async def commit(self, offsets: Mapping[int, int]) -> None:
        await asyncio.gather(*map(self._commit_alone, offsets, offsets.values()))

    async def close(self) -> None:
        await asyncio.gather(*(each.producer.close() for each in self._deliveries.values()))

    async def _write(
        self, partition: int, batch: PartitionBatch, router: Router
    ) -> list[RefusedWrite]:
        delivery = self._deliveries[partition]
        await delivery.producer.begin()
        if stuck := await delivery.deliver(batch.owed, router.reroute):
            # Left open, it would stall every committed reader of the topics that it touched.
            await delivery.producer.abort()
            delivery.take_landed()
            batch.owed = router.writes(batch.records)
        else:
            await self._commit(partition, batch.next_offset)
        return stuck

    async def _commit_alone(self, partition: int, offset: int) -> None:
        await self._deliveries[partition].producer.begin()
        await self._commit(partition, offset)

    async def _commit(self, partition: int, offset: int) -> None:
        producer = self._deliveries[partition].producer
        await producer.commit(self._source.group, self._source.place(partition), offset)

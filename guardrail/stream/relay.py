"""One pipeline's loop: read a batch, inspect it, deliver it, and only then commit it.

Every failure ends in one of three ways, and none of them moves the committed offset:
- the broker refuses a record: the record takes the unreadable route;
- it refuses that too, or the whole topic: the partition is held, and the writes are tried again;
- anything else: the clients are rebuilt, and reading resumes from the committed offset.
"""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from guardrail.config.model import Config, KafkaSettings, Pipeline
from guardrail.monitoring.logs import get_logger
from guardrail.monitoring.metrics import Metrics
from guardrail.stream.cluster import connection
from guardrail.stream.delivery import Delivery, Refusal
from guardrail.stream.lenient import read_leniently
from guardrail.stream.records import Inspected, SourceRecord, Write
from guardrail.stream.routing import Router
from guardrail.stream.topic_ids import topic_id

_BATCH_RECORDS = 500
# Compressed records can be any size once fetched, so a batch is taken in helpings and weighed.
_HELPING_RECORDS = 25
_BATCH_BYTES = 2 * 1024 * 1024
_FETCH_BYTES = 8 * 1024 * 1024
_REBALANCE_MILLISECONDS = 120_000
_POLL_MILLISECONDS = 200
# After inspecting this much, let the other pipelines have a turn.
_SLICE_BYTES = 128 * 1024
_SLOW_SECONDS = 0.05
_TURN_SECONDS = 0.01
_RETRY_SECONDS = 5
_CLOSE_SECONDS = 3


@dataclass(slots=True, repr=False)
class _Batch:
    """Records from one source partition, and the writes that are still owed for them."""

    records: list[Inspected]
    owed: list[Write]


class Relay(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        pipeline: Pipeline,
        config: Config,
        kafka: KafkaSettings,
        metrics: Metrics,
        inspector: Executor,
    ) -> None:
        """What may be slow is inspected on `inspector`, so that it can't cost a heartbeat."""
        self._inspector = inspector
        pii = config.policy(pipeline.policy).pii
        self._has_slow_policy = pii.ner or any(each.patterns for each in pii.custom.values())
        self.name = pipeline.name
        # Whether it has joined its group, and reads or stands by.
        self.joined = False
        self._source = pipeline.source
        self._kafka = kafka
        self._metrics = metrics
        self._router = Router(pipeline, config)
        self._delivery = Delivery(kafka)
        self._log = get_logger(pipeline=pipeline.name)
        self._consumer: Any = None
        self._draining = asyncio.Event()
        self._busy = asyncio.Lock()
        self._held: dict[TopicPartition, _Batch] = {}
        self._retry_at = 0.0
        self._next_offsets: dict[TopicPartition, int] = {}
        self._topic_id = b""
        metrics.declare(pipeline.name)

    async def run(self) -> None:
        while not self._draining.is_set():
            try:
                await self._connect()
                while not self._draining.is_set():
                    await self._step()
            except UnicodeDecodeError:
                self._log.warning("a header's name is not UTF-8; switching to a slower reader")
                read_leniently()
            except Exception as error:
                self._log.error("relay failed; resuming from the committed offsets", exc_info=error)
            finally:
                await self._disconnect()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._draining.wait(), _RETRY_SECONDS)

    def drain(self) -> None:
        """Have `run` return once the batch in hand is delivered and committed."""
        self._draining.set()

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        # Waiting for the batch in hand spares the next owner from delivering it again.
        async with self._busy:
            self._forget_partitions()

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.joined = True
        self._log.info("partitions assigned", partitions=sorted(tp.partition for tp in assigned))

    async def _connect(self) -> None:
        await self._delivery.start()
        session_ms = int(self._kafka.session_timeout_seconds * 1000)
        self._consumer = AIOKafkaConsumer(
            **connection(self._kafka),
            group_id=f"{self._kafka.group}.relay.{self.name}",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(3000, session_ms // 3),
            rebalance_timeout_ms=_REBALANCE_MILLISECONDS,
            fetch_max_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=_POLL_MILLISECONDS,
        )
        self._consumer.subscribe([self._source], listener=self)
        await self._consumer.start()

    async def _disconnect(self) -> None:
        self.joined = False
        self._forget_partitions()
        for client in filter(None, (self._consumer, self._delivery)):
            # A client that can't reach the broker may never finish closing.
            with contextlib.suppress(Exception):
                await asyncio.wait_for(client.stop(), _CLOSE_SECONDS)

    def _forget_partitions(self) -> None:
        for partition in self._next_offsets:
            self._metrics.lag.remove(self.name, partition.partition)
        self._next_offsets.clear()
        self._held.clear()
        self._metrics.paused.labels(self.name).set(0)

    async def _step(self) -> None:
        fetched = await self._fetch()
        started = time.monotonic()
        async with self._busy:
            batches = {tp: await self._inspect(tp, records) for tp, records in fetched.items()}
            if self._held and started >= self._retry_at:
                batches |= self._held
            if batches:
                await self._settle(batches)
                self._metrics.batch_seconds.labels(self.name).observe(time.monotonic() - started)
            else:
                await self._commit_past_markers()

    async def _fetch(self) -> dict[TopicPartition, list[SourceRecord]]:
        fetched: dict[TopicPartition, list[SourceRecord]] = {}
        count = size = 0
        while count < _BATCH_RECORDS and size < _BATCH_BYTES:
            # Only the first call waits, so no rebalance can come between two helpings.
            helping = await self._consumer.getmany(
                timeout_ms=0 if fetched else _POLL_MILLISECONDS, max_records=_HELPING_RECORDS
            )
            if not helping:
                break
            for partition, records in helping.items():
                fetched.setdefault(partition, []).extend(records)
                count += len(records)
                size += sum([len(record.value or b"") for record in records])
        return fetched

    async def _commit_past_markers(self) -> None:
        """Transaction markers and aborted records take offsets too, and would look like lag."""
        offsets = {}
        for partition, next_offset in self._next_offsets.items():
            position = await self._consumer.position(partition)
            if position > next_offset and partition not in self._held:
                offsets[partition] = position
                self._show_lag(partition, position)
        self._next_offsets |= offsets
        await self._commit(offsets)

    async def _inspect(self, partition: TopicPartition, records: list[SourceRecord]) -> _Batch:
        # Offsets that start over mean that the topic may be a new one of the same name.
        if records[0].offset < self._next_offsets.get(partition, records[0].offset + 1):
            self._topic_id = await topic_id(self._consumer._client, self._source)
        self._next_offsets[partition] = records[-1].offset + 1
        inspected = []
        for part in _slices(records):
            if self._has_slow_policy or len(part[-1].value or b"") > _SLICE_BYTES:
                work = self._inspector.submit(self._router.inspect, part, self._topic_id)
                inspected += await asyncio.wrap_future(work)
            else:
                started = time.monotonic()
                inspected += self._router.inspect(part, self._topic_id)
                # A heartbeat takes several turns of the loop, so after a slow slice really wait.
                await asyncio.sleep(_TURN_SECONDS * (time.monotonic() - started > _SLOW_SECONDS))
        return _Batch(inspected, self._router.writes(inspected))

    async def _settle(self, batches: Mapping[TopicPartition, _Batch]) -> None:
        stuck = await self._deliver([write for batch in batches.values() for write in batch.owed])
        offsets = {}
        for partition, batch in batches.items():
            refusals = [r for r in stuck if r.write.origin.source.partition == partition.partition]
            if refusals:
                self._hold(partition, batch, refusals)
            else:
                offsets[partition] = batch.records[-1].source.offset + 1
                self._report(partition, batch.records)
                if self._held.pop(partition, None):
                    self._consumer.resume(partition)
                    self._log.info("partition resumed", partition=partition.partition)
            self._show_lag(partition, offsets.get(partition, batch.records[0].source.offset))
        self._metrics.paused.labels(self.name).set(len(self._held))
        await self._commit(offsets)

    async def _commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        if offsets:
            try:
                await self._consumer.commit(offsets)
            except (CommitFailedError, IllegalStateError):
                self._log.warning("the group moved on before a commit; the batch will be repeated")

    async def _deliver(self, writes: list[Write]) -> list[Refusal]:
        """Deliver the writes or their replacements; return the ones with nowhere left to go."""
        stuck = []
        while writes:
            refusals, writes = await self._delivery.send(writes), []
            for refusal in refusals:
                if refusal.blames_record and (
                    instead := self._router.reroute(refusal.write, refusal.too_large)
                ):
                    writes += instead
                else:
                    stuck.append(refusal)
        return stuck

    def _hold(self, partition: TopicPartition, batch: _Batch, refusals: list[Refusal]) -> None:
        batch.owed = [refusal.write for refusal in refusals]
        self._held[partition] = batch
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._consumer.pause(partition)
        write, error = refusals[0]
        self._log.error(
            "partition paused, uncommitted: the broker refuses a write",
            partition=partition.partition,
            offset=write.origin.source.offset,
            topic=write.topic,
            error=type(error).__name__,
        )

    def _report(self, partition: TopicPartition, records: Sequence[Inspected]) -> None:
        self._metrics.count(self.name, [record.decision for record in records])
        self._log.debug("batch delivered", partition=partition.partition, records=len(records))
        if unreadable := [each for each in records if each.decision.action == "unreadable"]:
            self._log.warning(
                "unreadable records",
                partition=partition.partition,
                first_offset=unreadable[0].source.offset,
                causes=dict(Counter(each.decision.cause for each in unreadable)),
            )

    def _show_lag(self, partition: TopicPartition, committed: int) -> None:
        end = self._consumer.highwater(partition) or committed
        self._metrics.lag.labels(self.name, partition.partition).set(max(end - committed, 0))


def _slices(records: list[SourceRecord]) -> Iterator[list[SourceRecord]]:
    start = size = 0
    for index, record in enumerate(records, 1):
        size += len(record.value or b"")
        if size >= _SLICE_BYTES or index == len(records):
            yield records[start:index]
            start, size = index, 0

"""The work on one assignment of partitions: fetch, inspect, write, and only then commit.

- If the broker refuses a record, the record takes the unreadable route.
- If it refuses that too, or the whole topic, the partition is held and its writes are tried again.
- If the user's scorer is down, nothing is written, and the records are read again.
- Anything else ends the shift with an error. No failure moves a committed offset.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from aiokafka.errors import CommitFailedError

from guardrail.kafka.consumer import GroupConsumer
from guardrail.kafka.errors import TopicError
from guardrail.kafka.records import Record
from guardrail.kafka.writer import RefusedWrite
from guardrail.pipeline.metrics import Metrics
from guardrail.relay.batching import Inspector
from guardrail.relay.breaker import UnreadableRateBreaker
from guardrail.relay.commits import CommitStrategy, PartitionBatch
from guardrail.relay.outage import ScorerOutage
from guardrail.relay.progress import Progress
from guardrail.relay.retention import RetentionCheck
from guardrail.review.observer import Witness
from guardrail.telemetry.logs import get_logger

# A commit costs as much as a hundred records, and would delay the next.
_COMMIT_SECONDS = 0.1
_POLL_SECONDS = 0.2
_RETRY_SECONDS = 5


@dataclass(frozen=True)
class RelayContext:
    """What a pipeline keeps from one shift to the next."""

    name: str
    inspector: Inspector
    alarm: UnreadableRateBreaker
    outage: ScorerOutage
    progress: Progress
    metrics: Metrics
    witness: Witness
    expiry: RetentionCheck


class AssignmentProcessor:
    def __init__(
        self,
        station: RelayContext,
        source: GroupConsumer,
        guarantee: CommitStrategy,
        partitions: list[int],
    ) -> None:
        self._station = station
        self._progress = station.progress
        self._source = source
        self._guarantee = guarantee
        self._partitions = partitions
        self._log = get_logger(pipeline=station.name)
        # For each partition, the offset below which every record is written.
        self._settled: dict[int, int] = {}
        self._committed: dict[int, int] = {}
        self._held: dict[int, PartitionBatch] = {}
        self._commit_at = self._retry_at = 0.0
        self._more_waiting = False
        self._busy = asyncio.Lock()
        self.task = asyncio.create_task(self._run())

    async def finish(self, seconds: float) -> bool:
        """End after the batch in hand is written and committed. False if it had to be abandoned."""
        try:
            async with asyncio.timeout(seconds), self._busy:
                if self.task.cancel():
                    await self._commit()
                elif not self.task.cancelled() and (failure := self.task.exception()):
                    self._log.warning("the last batch failed", exc_info=failure)
                return True
        except Exception as error:
            self._log.warning("batch abandoned; it will be read again", error=type(error).__name__)
        finally:
            await self.abandon()
        return False

    async def abandon(self) -> None:
        self.task.cancel()
        await asyncio.wait([self.task])
        self._progress.abandoned_a_write |= self._progress.writing
        self._progress.reading = self._progress.writing = False
        await self._guarantee.close()

    async def _run(self) -> None:
        await self._begin()
        while True:
            await self._station.alarm.wait_while_paused()
            await self._station.outage.wait()
            await self._step()

    async def _begin(self) -> None:
        # In this order: until the last owner is fenced, it could still move the offsets.
        await self._guarantee.start()
        self._committed = await self._source.begin(self._partitions)
        self._settled = {each: await self._source.position(each) for each in self._partitions}
        progress = self._progress
        for partition in progress.committed.keys() - self._settled.keys():
            self._station.metrics.forget_lag(self._station.name, partition)
        # A refusal is remembered until someone gets past it.
        progress.refused &= {each for each, _ in progress.committed.items() & self._settled.items()}
        progress.abandoned_a_write &= progress.committed == self._settled
        progress.committed = dict(self._settled)
        # The partitions that waited for the scorer may have gone to another worker.
        self._station.outage.end()
        progress.reading = True
        progress.excuse(0)
        self._show_refused()

    async def _step(self) -> None:
        wait = _POLL_SECONDS
        if self._settled != self._committed:
            wait = max(0, self._commit_at - time.monotonic())
        fetched, is_full = await self._source.fetch(self._station.inspector.budget, wait)
        started = time.monotonic()
        self._more_waiting |= is_full
        async with self._busy:
            batches = await self._inspect(fetched)
            if batches and self._trips_the_alarm(batches):
                batches = {}
            elif self._held and started >= self._retry_at:
                batches |= self._held
            if batches:
                await self._write(batches)
                seconds = time.monotonic() - started
                self._station.metrics.batch_seconds.labels(self._station.name).observe(seconds)
            pauses = self._station.alarm.pauses or self._station.outage.is_on
            if time.monotonic() >= self._commit_at or pauses:
                await self._settle_gaps()
                await self._commit()

    async def _inspect(self, fetched: dict[int, list[Record]]) -> dict[int, PartitionBatch]:
        inspector, batches = self._station.inspector, {}
        for partition, records in fetched.items():
            next_offset = await self._source.position(partition)
            inspected = await inspector.inspect(records, self._source.topic_id)
            if self._station.outage.spoils(inspected):
                inspector.start_small()
                break
            batches[partition] = PartitionBatch(
                inspected, inspector.router.writes(inspected), next_offset
            )
        for partition in fetched.keys() - batches.keys():
            self._source.seek(partition, fetched[partition][0].offset)
        return batches

    def _trips_the_alarm(self, batches: Mapping[int, PartitionBatch]) -> bool:
        alarm = self._station.alarm
        if alarm.may_pause:
            alarm.before_writing(*_count(batches.values()))
        if alarm.pauses:
            for partition, batch in batches.items():
                self._source.seek(partition, batch.records[0].source.offset)
        return alarm.pauses

    async def _write(self, batches: dict[int, PartitionBatch]) -> None:
        self._progress.writing = True
        try:
            stuck = await self._guarantee.write(batches, self._station.inspector.router)
        except TopicError:
            self._progress.refused |= batches.keys()
            self._show_refused()
            raise
        self._progress.writing = self._progress.abandoned_a_write = False
        sink = self._station.inspector.router.sink
        published = self._guarantee.take_published()
        self._station.expiry.written(self._station.name, published)
        self._station.witness.published([each for each in published if each.place.topic == sink])
        first_refusals = {each.write.origin.source.partition: each for each in reversed(stuck)}
        for partition, refusal in first_refusals.items():
            self._hold(partition, batches.pop(partition), refusal)
        for partition, batch in batches.items():
            self._settle(partition, batch)
        if batches:
            self._station.alarm.after_writing(*_count(batches.values()))

    def _hold(self, partition: int, batch: PartitionBatch, refusal: RefusedWrite) -> None:
        self._held[partition] = batch
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._source.pause(partition)
        self._progress.refused.add(partition)
        self._log.error(
            "partition paused, uncommitted: the broker refuses a write",
            partition=partition,
            offset=refusal.write.origin.source.offset,
            topic=refusal.write.topic,
            error=type(refusal.error).__name__,
        )
        self._show_refused()

    def _settle(self, partition: int, batch: PartitionBatch) -> None:
        self._settled[partition] = batch.next_offset
        if self._guarantee.commits_with_writes:
            self._committed[partition] = batch.next_offset
        self._station.metrics.count(self._station.name, [each.decision for each in batch.records])
        self._station.witness.settled(batch.records, self._station.inspector.router.guard)
        self._log.debug("batch delivered", partition=partition, records=len(batch.records))
        if unreadable := [each for each in batch.records if each.decision.action == "unreadable"]:
            self._log.warning(
                "unreadable records",
                partition=partition,
                first_offset=unreadable[0].source.offset,
                causes=dict(Counter(each.decision.cause for each in unreadable)),
            )
        if self._held.pop(partition, None):
            self._source.resume(partition)
        if partition in self._progress.refused:
            self._progress.refused.remove(partition)
            self._log.info("partition resumed", partition=partition)
            self._show_refused()

    async def _settle_gaps(self) -> None:
        """Markers, aborted records and expired ones take offsets too, and would look like lag."""
        for partition in self._partitions:
            if partition not in self._held:
                self._settled[partition] = await self._source.position(partition)

    async def _commit(self) -> None:
        for partition, offset in self._settled.items():
            if (end := self._source.end(partition)) is not None:
                self._station.metrics.show_lag(self._station.name, partition, end - offset)
        if offsets := dict(self._settled.items() - self._committed.items()):
            try:
                await self._guarantee.commit(offsets)
            except CommitFailedError:
                self._log.warning("the group moved on before a commit; records may be repeated")
                offsets = {}
            self._committed |= offsets
        if not self._committed.items() <= self._progress.committed.items():
            self._progress.committed |= self._committed
            self._progress.busy_commits += self._more_waiting
        self._more_waiting = False
        self._commit_at = time.monotonic() + _COMMIT_SECONDS

    def _show_refused(self) -> None:
        self._station.metrics.paused.labels(self._station.name).set(len(self._progress.refused))


def _count(batches: Iterable[PartitionBatch]) -> tuple[int, Counter[str]]:
    """How many records there are, and the causes of the unreadable ones."""
    decisions = [record.decision for batch in batches for record in batch.records]
    causes = [str(each.cause) for each in decisions if each.action == "unreadable"]
    return len(decisions), Counter(causes)

"""Keep one pipeline in its consumer group, with a shift for each assignment.

After any failure the clients are thrown away, and new ones join the group and read the committed
offsets. That is the only way in which a fenced producer is ever replaced.
"""

import asyncio
import contextlib
from collections.abc import Collection
from concurrent.futures import Executor

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import ProducerFenced

from guardrail.config.model import KafkaSettings, PipelineSettings
from guardrail.kafka.connection import connection
from guardrail.kafka.consumer import GroupConsumer
from guardrail.kafka.retrying import Backoff, log_error
from guardrail.pipeline.metrics import Metrics
from guardrail.relay.assignment import AssignmentProcessor, RelayContext
from guardrail.relay.batching import Inspector
from guardrail.relay.breaker import UnreadableRateBreaker
from guardrail.relay.commits import AtLeastOnce, CommitStrategy, ExactlyOnce
from guardrail.relay.outage import ScorerOutage
from guardrail.relay.progress import Progress
from guardrail.relay.retention import RetentionCheck
from guardrail.relay.routing import Router
from guardrail.review.observer import Witness
from guardrail.telemetry.logs import get_logger

# With the time to leave the group, this is inside the 30 s that Kubernetes allows by default.
_DRAIN_SECONDS = 20
# The whole group waits for this.
_REVOKE_SECONDS = 10
_CHECK_SECONDS = 0.2


class Relay:
    def __init__(
        self,
        pipeline: PipelineSettings,
        kafka: KafkaSettings,
        router: Router,
        metrics: Metrics,
        shared_thread: Executor,
        witness: Witness,
        expiry: RetentionCheck,
    ) -> None:
        self.pipeline = pipeline
        self.progress = Progress()
        self.alarm = UnreadableRateBreaker(pipeline.name, pipeline.mostly_unreadable, metrics)
        # False if it had to stop with a batch in hand, which will then be read again.
        self.drained = True
        self.outage = ScorerOutage(pipeline.name, metrics)
        inspector = Inspector(router, shared_thread, self.progress)
        self._station = RelayContext(
            pipeline.name,
            inspector,
            self.alarm,
            self.outage,
            self.progress,
            metrics,
            witness,
            expiry,
        )
        self._kafka = kafka
        self._log = get_logger(pipeline=pipeline.name)
        self._draining = asyncio.Event()
        self._interrupted = asyncio.Event()
        metrics.declare(pipeline.name)
        metrics.show_policy(pipeline.name, router.policy.version)

    @property
    def pause_reason(self) -> str | None:
        """Why it takes no records on purpose, which no restart would change."""
        if self.alarm.pauses:
            return "mostly unreadable"
        return "the scorer is unavailable" if self.outage.is_on else None

    async def run(self) -> None:
        backoff = Backoff()
        while not self._draining.is_set():
            self._interrupted.clear()
            try:
                await self._take_part()
            except Exception as error:
                self._report(error)
            self.progress.excuse(0)
            if not self._draining.is_set():
                self._station.metrics.restarts.labels(self.pipeline.name).inc()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._draining.wait(), backoff.next())

    def drain(self) -> None:
        """Have `run` return once the batch in hand is delivered and committed."""
        self._draining.set()
        self._interrupted.set()

    def restart(self) -> None:
        """Give up the batch in hand, and go on with new clients."""
        self._interrupted.set()

    def use(self, pipeline: PipelineSettings, router: Router) -> None:
        """Apply a reloaded policy from the next batch on, and lift a pause."""
        self._station.inspector.use(router)
        self._station.metrics.show_policy(pipeline.name, router.policy.version)
        self.alarm.reset(pipeline.mostly_unreadable)

    async def _take_part(self) -> None:
        member = _GroupMember(self.pipeline, self._kafka, self._station)
        try:
            await member.work_until(self._interrupted)
            if self._draining.is_set():
                self.drained = await member.finish(_DRAIN_SECONDS)
        finally:
            await member.leave()

    def _report(self, error: Exception) -> None:
        if isinstance(error, ProducerFenced):
            self._log.warning("fenced by another worker or a time-out; joining the group again")
        else:
            log_error(self._log, "relay failed; resuming from the committed offsets", error)


class _GroupMember(ConsumerRebalanceListener):  # type: ignore[misc]
    """One consumer's time in the group."""

    def __init__(
        self, pipeline: PipelineSettings, kafka: KafkaSettings, station: RelayContext
    ) -> None:
        self._kafka = kafka
        self._station = station
        self._connection = connection(kafka)
        self._source = GroupConsumer(pipeline, kafka, self._connection, station.metrics)
        self._shift: AssignmentProcessor | None = None
        self._leaving = False
        self._changing_shift = asyncio.Lock()

    async def work_until(self, interrupted: asyncio.Event) -> None:
        self._excuse_a_rebalance()
        with self._source.scope.entered():
            joining = asyncio.create_task(self._source.join(self))
            waiting = asyncio.create_task(interrupted.wait())
        while not (await asyncio.wait([waiting], timeout=_CHECK_SECONDS))[0]:
            if joining.done():
                joining.result()
                self._source.check()
            if self._shift and self._shift.task.done() and not self._shift.task.cancelled():
                self._shift.task.result()

    async def finish(self, seconds: float) -> bool:
        self._leaving = True
        return await self._end_shift(seconds)

    async def leave(self) -> None:
        self._leaving = True
        if self._shift:
            await self._shift.abandon()
            self._shift = None
        await self._source.leave()

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        # Finishing the batch in hand spares the next owner from delivering it again. Wait during
        # a drain too: a shift that outlived its assignment would read the next one's positions.
        await self._end_shift(_REVOKE_SECONDS)
        if not self._leaving:
            self._excuse_a_rebalance()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        # Heartbeats start only once this has returned, so the shift does the slow parts.
        partitions = sorted(place.partition for place in assigned)
        self._source.withhold(partitions)
        if not self._leaving:
            log = get_logger(pipeline=self._station.name)
            log.info("partitions assigned", partitions=partitions)
            self._shift = AssignmentProcessor(
                self._station, self._source, self._guarantee(partitions), partitions
            )

    async def _end_shift(self, seconds: float) -> bool:
        async with self._changing_shift:
            finished = await self._shift.finish(seconds) if self._shift else True
            self._shift = None
            return finished

    def _guarantee(self, partitions: list[int]) -> CommitStrategy:
        if self._kafka.delivery == "exactly_once":
            return ExactlyOnce(self._kafka, self._connection, self._source, partitions)
        return AtLeastOnce(self._kafka, self._connection, self._source)

    def _excuse_a_rebalance(self) -> None:
        self._station.progress.excuse(self._kafka.session_timeout_seconds + _REVOKE_SECONDS)

"""The monitor counts each verdict, and delivers what it releases, once.

All that is said about an item is in one partition, so one agent sees it, in order. A receipt on
that partition is what keeps a second request from delivering again.
"""

import asyncio
import time

from guardrail.config.model import Config
from guardrail.kafka.admin import KafkaAdmin
from guardrail.kafka.agents import AgentSession
from guardrail.kafka.errors import RecordError, TopicError
from guardrail.kafka.publisher import Publisher
from guardrail.kafka.records import Record, now
from guardrail.relay.retention import RetentionCheck
from guardrail.review.estimates import estimates
from guardrail.review.metrics import ReviewMetrics
from guardrail.review.release import ReleaseBuilder, ReleaseResult
from guardrail.review.service import ReviewService
from guardrail.review.verdicts import SUCCESSES, Position, Receipt, ReviewVerdict, is_injection
from guardrail.telemetry.logs import get_logger
from guardrail.telemetry.registry import Registry

_LOOK_SECONDS = 1
# With no news, old draws still leave the estimates.
_REFRESH_SECONDS = 300


class ReviewMonitor:
    """It holds what the monitor knows of reviews, which outlives a session."""

    def __init__(self, config: Config, registry: Registry) -> None:
        assert config.kafka
        self.config, self.kafka, self.registry = config, config.kafka, registry
        self.releases = ReleaseBuilder(config, config.kafka)
        self.service = ReviewService(config, [config.topics.samples, config.topics.reviews])

    def register_agents(self, session: AgentSession) -> None:
        take = _VerdictConsumer(session, self).take
        session.subscribe(self.config.topics.reviews, ReviewVerdict, take)
        session.subscribe(self.config.topics.reviews, Receipt, None)
        session.add_task(self.service.tailer.run())
        session.add_task(self._show_estimates())

    async def _show_estimates(self) -> None:
        tailer = self.service.tailer
        # Half of the reviews would give a wrong figure.
        await tailer.catch_up()
        shown, refresh_at = -1, 0.0
        while True:
            if tailer.records != shown or time.monotonic() > refresh_at:
                shown, refresh_at = tailer.records, time.monotonic() + _REFRESH_SECONDS
                evidence = self.service.evidence()
                found = {
                    name: await asyncio.to_thread(estimates, e) for name, e in evidence.items()
                }
                ReviewMetrics(self.registry).show_estimates(evidence, found)
            await asyncio.sleep(_LOOK_SECONDS)


class _VerdictConsumer:
    def __init__(self, session: AgentSession, monitor: ReviewMonitor) -> None:
        self._session = session
        self._config, self._kafka = config, kafka = monitor.config, monitor.kafka
        self._service, self._releases = monitor.service, monitor.releases
        self._metrics = ReviewMetrics(monitor.registry)
        self._publishers: dict[int, Publisher] = {}
        # The partitions whose every receipt we know, since we have had them to ourselves.
        self._known: set[int] = set()
        self._retention = RetentionCheck(
            config, config.pipelines, KafkaAdmin(kafka), monitor.registry
        )
        session.add_task(self._retention.run())
        session.on_close(self._retention.close)
        session.on_revoke(self._known.clear)
        session.on_close(self._close)

    async def take(self, verdict: ReviewVerdict, record: Record) -> None:
        await self._service.tailer.reach(record)
        if verdict.deliver:
            await self._take_over(record.partition)
        history = self._service.index.reviews(verdict.id)
        receipts = [each for each in history if isinstance(each, Receipt)]
        verdicts = [each for each in history if isinstance(each, ReviewVerdict)]
        if any(each.request == verdict.request for each in receipts):
            return
        if verdict.deliver:
            await self._deliver(verdict, record, self._refusal(verdict, verdicts, receipts))
        first = next((each for each in verdicts if each.verdict == verdict.verdict), verdict)
        if verdict.verdict and first.request == verdict.request:
            self._count(verdict)

    def _count(self, verdict: ReviewVerdict) -> None:
        self._metrics.reviews.labels(verdict.pipeline, verdict.verdict).inc()
        if verdict.verdict == "false_positive":
            self._metrics.false_positives.labels(verdict.pipeline, verdict.action).inc()
        elif verdict.verdict == "missed_injection":
            self._metrics.missed.labels(verdict.pipeline).inc()

    def _refusal(
        self, verdict: ReviewVerdict, verdicts: list[ReviewVerdict], receipts: list[Receipt]
    ) -> str | None:
        outcomes = {each.outcome for each in receipts}
        if "delivered" in outcomes:
            return "already_delivered"
        if verdict.is_retry:
            return "blocked" if "blocked" in outcomes else None
        latest = next(each for each in reversed([verdict, *verdicts]) if each.verdict)
        return "overruled" if is_injection(latest.verdict or "confirmed", latest.action) else None

    async def _deliver(self, verdict: ReviewVerdict, record: Record, refusal: str | None) -> None:
        result = ReleaseResult(refusal) if refusal else await self._releases.build(verdict)
        try:
            receipt = await self._send(verdict, record.partition, result)
        except TopicError as error:
            if error.topic == record.topic:
                raise
            if not isinstance(error, RecordError):
                await self._take_over(record.partition, anew=True)
            receipt = await self._send(verdict, record.partition, ReleaseResult("refused_by_sink"))
        # The tailer will bring it too, but the next verdict may come first.
        self._service.index.add_review(
            receipt, Position(partition=record.partition, offset=record.offset)
        )
        if receipt.outcome != "already_delivered":
            outcome = "delivered" if receipt.outcome in SUCCESSES else "refused"
            self._metrics.releases.labels(verdict.pipeline, outcome).inc()
        log = get_logger(pipeline=verdict.pipeline)
        log.info("delivery asked for", id=verdict.id, outcome=receipt.outcome)

    async def _send(self, verdict: ReviewVerdict, partition: int, result: ReleaseResult) -> Receipt:
        receipt = Receipt(
            id=verdict.id,
            pipeline=verdict.pipeline,
            request=verdict.request,
            outcome=result.outcome,
            at=now(),
        )
        note = receipt.as_message(self._config.topics.reviews, receipt.id, partition)
        publisher = self._publishers[partition]
        is_exact = self._kafka.delivery == "exactly_once"
        if result.messages:
            await self._retention.poll()
        landed = await publisher.write([*result.messages, note] if is_exact else result.messages)
        self._retention.published(landed, verdict.pipeline)
        if not is_exact:
            await publisher.write([note])
        return receipt

    async def _take_over(self, partition: int, anew: bool = False) -> None:
        """In this order: until the last owner is fenced, it could still write a receipt."""
        if partition in self._known and not anew:
            return
        if old := self._publishers.pop(partition, None):
            await old.close()
        is_exact = self._kafka.delivery == "exactly_once"
        name = f"{self._session.group}.{partition}" if is_exact else None
        publisher = self._publishers[partition] = Publisher(self._kafka, name)
        await publisher.start()
        await self._service.tailer.catch_up()
        self._known.add(partition)

    async def _close(self) -> None:
        for close in (*(each.close for each in self._publishers.values()), self._releases.close):
            await close()

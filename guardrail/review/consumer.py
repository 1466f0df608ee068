"""Count each verdict, and deliver what it releases, once.

All that is said about an item is in one partition, so one agent sees it, in order. A receipt on
that partition is what keeps a second request from delivering again.
"""

from guardrail.config.model import Config
from guardrail.kafka.agents import AgentSession
from guardrail.kafka.errors import RecordError, TopicError
from guardrail.kafka.publisher import Publisher
from guardrail.kafka.records import Record, now
from guardrail.pipeline.metrics import MonitorMetrics
from guardrail.relay.retention import RetentionCheck
from guardrail.review.release import ReleaseBuilder, ReleaseResult
from guardrail.review.service import ReviewService, review_message
from guardrail.review.verdicts import SUCCESSES, Position, Receipt, ReviewVerdict, is_injection
from guardrail.telemetry.logs import get_logger


class VerdictConsumer:
    def __init__(
        self,
        session: AgentSession,
        config: Config,
        desk: ReviewService,
        courier: ReleaseBuilder,
        metrics: MonitorMetrics,
    ) -> None:
        assert config.kafka
        self._session = session
        self._config = config
        self._kafka = config.kafka
        self._desk = desk
        self._courier = courier
        self._metrics = metrics
        self._publishers: dict[int, Publisher] = {}
        # The partitions whose every receipt we know, since we have had them to ourselves.
        self._known: set[int] = set()
        self._expiry = RetentionCheck(config, config.pipelines, metrics.expiring_writes)
        session.alongside(self._expiry.run())
        session.on_close(self._expiry.close)
        session.on_revoke(self._known.clear)
        session.on_close(self._close)

    async def take(self, verdict: ReviewVerdict, record: Record) -> None:
        await self._desk.follower.reach(record)
        if verdict.deliver:
            await self._take_over(record.partition)
        history = self._desk.index.reviews(verdict.id)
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
        if verdict.verdict is None:
            return "blocked" if "blocked" in outcomes else None
        latest = next(each for each in reversed([verdict, *verdicts]) if each.verdict)
        return "overruled" if is_injection(latest.verdict or "confirmed", latest.action) else None

    async def _deliver(self, verdict: ReviewVerdict, record: Record, refusal: str | None) -> None:
        parcel = ReleaseResult(refusal) if refusal else await self._courier.pack(verdict)
        try:
            receipt = await self._send(verdict, record.partition, parcel)
        except TopicError as error:
            if error.topic == record.topic:
                raise
            if not isinstance(error, RecordError):
                await self._take_over(record.partition, anew=True)
            receipt = await self._send(verdict, record.partition, ReleaseResult("refused_by_sink"))
        # The follower will bring it too, but the next verdict may come first.
        self._desk.index.add_review(
            receipt, Position(partition=record.partition, offset=record.offset)
        )
        if receipt.outcome != "already_delivered":
            outcome = "delivered" if receipt.outcome in SUCCESSES else "refused"
            self._metrics.releases.labels(verdict.pipeline, outcome).inc()
        log = get_logger(pipeline=verdict.pipeline)
        log.info("delivery asked for", id=verdict.id, outcome=receipt.outcome)

    async def _send(self, verdict: ReviewVerdict, partition: int, parcel: ReleaseResult) -> Receipt:
        receipt = Receipt(
            id=verdict.id,
            pipeline=verdict.pipeline,
            request=verdict.request,
            outcome=parcel.outcome,
            at=now(),
        )
        note = review_message(self._config, receipt)._replace(partition=partition)
        publisher = self._publishers[partition]
        is_exact = self._kafka.delivery == "exactly_once"
        if parcel.messages:
            await self._expiry.poll()
        landed = await publisher.write([*parcel.messages, note] if is_exact else parcel.messages)
        self._expiry.written(verdict.pipeline, landed)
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
        await self._desk.follower.catch_up()
        self._known.add(partition)

    async def _close(self) -> None:
        for close in (*(each.close for each in self._publishers.values()), self._courier.close):
            await close()

"""Put the monitor's agents together."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from guardrail.config.model import Config, KafkaSettings
from guardrail.kafka.agents import AgentSession
from guardrail.kafka.records import Record
from guardrail.leakage.consumer import AuditConsumer
from guardrail.pipeline.metrics import Metrics
from guardrail.review.consumer import VerdictConsumer
from guardrail.review.estimates import estimates
from guardrail.review.release import ReleaseBuilder
from guardrail.review.service import ReviewService
from guardrail.review.verdicts import ReviewVerdict, parse_review
from guardrail.spikes.alerts import TrafficAlert, parse_alert
from guardrail.spikes.consumer import SpikeConsumer
from guardrail.spikes.notifying import Notifier
from guardrail.spikes.reports import Counts, parse_report
from guardrail.telemetry.logs import get_logger

T = TypeVar("T")

_LOOK_SECONDS = 1
# With no news, old draws still leave the estimates.
_REFRESH_SECONDS = 300


class Monitor:
    """What it holds outlives a session."""

    def __init__(self, config: Config, kafka: KafkaSettings, metrics: Metrics) -> None:
        self.courier = ReleaseBuilder(config, kafka)
        self._config = config
        self._metrics = metrics.quality
        self._desk = ReviewService(config, kafka, [config.topics.samples, config.topics.reviews])
        self._audits = AuditConsumer(config, kafka, metrics.quality)
        for pipeline in config.pipelines:
            metrics.quality.declare(pipeline.name)

    def equip(self, session: AgentSession) -> None:
        config, topics = self._config, self._config.topics
        spikes = SpikeConsumer(session, config, self._metrics)
        reviews = VerdictConsumer(session, config, self._desk, self.courier, self._metrics)
        notifier = Notifier(config.monitor.notify, self._metrics, spikes.open_alerts)

        async def on_report(record: Record) -> None:
            if isinstance(report := self._parsed(parse_report, record), Counts):
                await spikes.take(report, record)
            elif report:
                self._audits.take(report)

        async def on_review(record: Record) -> None:
            if isinstance(review := self._parsed(parse_review, record), ReviewVerdict):
                await reviews.take(review, record)

        async def on_alert(record: Record) -> None:
            if isinstance(alert := self._parsed(parse_alert, record), TrafficAlert):
                # Its offset waits until it is sent, but the other agents don't.
                notifier.send(alert, when_done=session.hold(record))

        session.agent(topics.audit, on_report)
        session.agent(topics.reviews, on_review)
        session.agent(topics.alerts, on_alert)
        session.on_revoke(notifier.forget)
        chores: list[Coroutine[Any, Any, None]] = [
            spikes.keep_time(),
            notifier.run(),
            self._audits.run(session),
            self._desk.follower.run(),
            self._show_estimates(),
        ]
        for chore in chores:
            session.alongside(chore)

    def _parsed(self, parse: Callable[[bytes], T], record: Record) -> T | None:
        try:
            return parse(record.value or b"")
        except ValueError:
            where = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            get_logger(role="monitor").warning("skipped a record in an unknown format", **where)
            return None

    async def _show_estimates(self) -> None:
        follower = self._desk.follower
        # Half of the reviews would give a wrong figure.
        await follower.catch_up()
        shown, refresh_at = -1, 0.0
        while True:
            if follower.records != shown or time.monotonic() > refresh_at:
                shown, refresh_at = follower.records, time.monotonic() + _REFRESH_SECONDS
                evidence = self._desk.evidence()
                found = {
                    name: await asyncio.to_thread(estimates, e) for name, e in evidence.items()
                }
                self._metrics.show_estimates(evidence, found)
            await asyncio.sleep(_LOOK_SECONDS)

"""Put the monitor's agents together."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from guardrail.config.model import Config, KafkaSettings
from guardrail.monitoring.alerts import TrafficAlert, parse_alert
from guardrail.monitoring.estimates import estimates
from guardrail.monitoring.logs import get_logger
from guardrail.monitoring.metrics import Metrics
from guardrail.monitoring.notifying import Notifier
from guardrail.monitoring.reports import Counts, parse_report
from guardrail.review.verdicts import Verdict, parse_review
from guardrail.stream.agents.session import Session
from guardrail.stream.desk import Desk
from guardrail.stream.monitor.audits import Audits
from guardrail.stream.monitor.courier import Courier
from guardrail.stream.monitor.reviews import Reviews
from guardrail.stream.monitor.spikes import Spikes
from guardrail.stream.records import SourceRecord

T = TypeVar("T")

_LOOK_SECONDS = 1
# With no news, old draws still leave the estimates.
_REFRESH_SECONDS = 300


class Monitor:
    """What it holds outlives a session."""

    def __init__(self, config: Config, kafka: KafkaSettings, metrics: Metrics) -> None:
        self.courier = Courier(config, kafka)
        self._config = config
        self._metrics = metrics.quality
        self._desk = Desk(config, kafka, [config.topics.samples, config.topics.reviews])
        self._audits = Audits(config, kafka, metrics.quality)
        for pipeline in config.pipelines:
            metrics.quality.declare(pipeline.name)

    def equip(self, session: Session) -> None:
        config, topics = self._config, self._config.topics
        spikes = Spikes(session, config, self._metrics)
        reviews = Reviews(session, config, self._desk, self.courier, self._metrics)
        notifier = Notifier(config.monitor.notify, self._metrics, spikes.open_alerts)

        async def on_report(record: SourceRecord) -> None:
            if isinstance(report := self._parsed(parse_report, record), Counts):
                await spikes.take(report, record)
            elif report:
                self._audits.take(report)

        async def on_review(record: SourceRecord) -> None:
            if isinstance(review := self._parsed(parse_review, record), Verdict):
                await reviews.take(review, record)

        async def on_alert(record: SourceRecord) -> None:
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

    def _parsed(self, parse: Callable[[bytes], T], record: SourceRecord) -> T | None:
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

"""The spike detectors of the pipelines whose counts this worker reads, kept in a faust table."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from guardrail.config.model import Config
from guardrail.kafka.agents import AgentSession
from guardrail.kafka.errors import RecordError
from guardrail.kafka.records import Message, Record, now
from guardrail.spikes.alerts import SpikeAlert, TrafficAlert
from guardrail.spikes.detector import SpikeDetector
from guardrail.spikes.metrics import SpikeMetrics
from guardrail.spikes.notifying import Notifier
from guardrail.spikes.reports import Counts
from guardrail.spikes.saving import HEAD, BaselineHead, Checkpoint, restored, rows
from guardrail.telemetry.logs import get_logger
from guardrail.telemetry.registry import Registry

_SAVES_A_WINDOW = 12
_SHORTEST_SECONDS = 0.5


@dataclass
class _Watched:
    detector: SpikeDetector
    bookmark: Checkpoint
    heard_at: float = 0
    saved_at: float = 0
    # While some counts are not saved, their offsets are held, so a successor reads them again.
    let_go: Callable[[], None] | None = None


class SpikeConsumer:
    """It adds its agents to `session`, and commits counts only once their baselines are saved."""

    def __init__(self, config: Config, registry: Registry, session: AgentSession) -> None:
        self._session = session
        self._config = config
        self._metrics = SpikeMetrics(registry)
        self._settings = config.monitor.spikes
        self._seconds = max(_SHORTEST_SECONDS, self._settings.window_seconds / _SAVES_A_WINDOW)
        self._table = session.table(config.topics.baselines)
        self._watched: dict[str, _Watched] = {}
        self._has_looked = False
        self._notifier = Notifier(config.monitor.notify, self._metrics, self.open_alerts)
        session.subscribe(config.topics.audit, Counts, self.take)
        for kind in get_args(TrafficAlert):
            session.subscribe(config.topics.alerts, kind, self._notify)
        session.on_revoke(self._forget)
        session.on_revoke(self._notifier.forget)
        session.add_task(self.keep_time())
        session.add_task(self._notifier.run())

    async def _notify(self, alert: TrafficAlert, record: Record) -> None:
        # Its offset waits until it is sent, but the other agents don't.
        self._notifier.send(alert, when_done=self._session.hold(record))

    def open_alerts(self) -> list[TrafficAlert]:
        return [alert for each in self._watched.values() for alert in each.detector.open_alerts]

    async def take(self, report: Counts, record: Record) -> None:
        watched = self._watch(report.pipeline)
        mark = watched.bookmark
        # The timestamp tells a record that is read again from one of a new topic.
        is_counted = record.offset <= mark.offset and record.timestamp <= mark.timestamp
        if is_counted and record.partition == mark.partition:
            return
        alerts = watched.detector.take(report, time.time())
        watched.bookmark = Checkpoint(
            partition=record.partition,
            offset=record.offset,
            timestamp=max(record.timestamp, mark.timestamp),
        )
        watched.heard_at = time.monotonic()
        watched.let_go = watched.let_go or self._session.hold(record)
        if alerts or watched.heard_at - watched.saved_at >= self._seconds:
            await self._save(watched, alerts)
        self._show(watched.detector)

    async def keep_time(self) -> None:
        """An alert must resolve in silence too. The tick goes through the topic, to keep order."""
        while True:
            await asyncio.sleep(self._seconds)
            if not self._session.is_reading:
                continue
            if not self._has_looked:
                self._find_owned()
            quiet_since = time.monotonic() - self._seconds
            topic = self._config.topics.audit
            ticks = [
                Counts(pipeline=name, at=now()).as_message(topic, name, each.bookmark.partition)
                for name, each in self._watched.items()
                if each.heard_at <= quiet_since and _has_business(each)
            ]
            if ticks:
                await self._session.publisher.write(ticks)

    async def _save(self, watched: _Watched, alerts: list[TrafficAlert]) -> None:
        """The alerts go first: after a crash one may be written twice, but never not at all."""
        topics, publisher = self._config.topics, self._session.publisher
        for alert in alerts:
            await publisher.write([alert.as_message(topics.alerts, alert.pipeline)])
            if isinstance(alert, SpikeAlert):
                opened = self._metrics.escalations if alert.escalates else self._metrics.spikes
                opened.labels(alert.pipeline).inc(alert.status == "firing")
            log = get_logger(pipeline=alert.pipeline)
            log.warning(alert.title.lower(), status=alert.status, id=alert.id)
        changed, partition = rows(watched.detector, watched.bookmark), watched.bookmark.partition
        messages = [Message(topics.baselines, *row, partition=partition) for row in changed.items()]
        try:
            await publisher.write(messages)
        except RecordError as error:
            log = get_logger(pipeline=watched.detector.pipeline, topic=error.topic)
            log.warning("some tenants' baselines were not saved", error=error.reason)
        self._table.data.update(changed)
        if watched.let_go:
            watched.let_go()
        watched.saved_at, watched.let_go = time.monotonic(), None

    def _watch(self, pipeline: str) -> _Watched:
        if pipeline not in self._watched:
            try:
                found = restored(pipeline, self._settings, self._table.data.get)
            except ValueError:
                get_logger(pipeline=pipeline).warning("a baseline can't be read; starting cold")
                found = SpikeDetector(pipeline, self._settings), Checkpoint()
            self._watched[pipeline] = _Watched(*found)
            self._metrics.spikes.labels(pipeline)
            self._metrics.escalations.labels(pipeline)
            self._show(found[0])
        return self._watched[pipeline]

    def _find_owned(self) -> None:
        self._has_looked = True
        owned = self._session.partitions(self._config.topics.audit)
        for key, value in list(self._table.data.items()):
            with suppress(ValueError):
                if (
                    key.endswith(HEAD)
                    and BaselineHead.model_validate_json(value).bookmark.partition in owned
                ):
                    self._watch(key.removesuffix(HEAD).decode())

    def _show(self, detector: SpikeDetector) -> None:
        name, metrics = detector.pipeline, self._metrics
        metrics.spike_open.labels(name).set(detector.spike is not None)
        metrics.escalated.labels(name).set(detector.escalation is not None)
        metrics.mostly_flagged.labels(name).set(detector.flags.alert is not None)
        metrics.tenants.labels(name).set(detector.injections.tenants.count)
        for ratio, series in (
            (metrics.injection_ratio, detector.injections.series),
            (metrics.block_ratio, detector.blocks.series),
        ):
            records, hits = series.recent
            ratio.labels(name, "recent").set(hits / (records or 1))
            if series.baseline.records:
                ratio.labels(name, "baseline").set(series.baseline.usual.share)

    def _forget(self) -> None:
        metrics = self._metrics
        for name in self._watched:
            for gauge in (metrics.spike_open, metrics.escalated, metrics.mostly_flagged):
                gauge.labels(name).set(0)
        for gauge in (metrics.tenants, metrics.injection_ratio, metrics.block_ratio):
            gauge.clear()
        self._watched, self._has_looked = {}, False


def _has_business(watched: _Watched) -> bool:
    detector = watched.detector
    is_saved = not watched.let_go and detector.is_saved
    return bool(detector.open_alerts or detector.injections.series.window or not is_saved)

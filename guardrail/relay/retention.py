"""Count and log the writes that a topic will not keep.

Kafka measures a record's age from its timestamp, which a sink record keeps. So a write is held
against its sink's retention as it is made. What that can't foresee, such as a size limit or a
retention that is hidden or has just changed, shows when the start of the log passes a recent write.
"""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from guardrail.config.model import Config, PipelineSettings
from guardrail.kafka.interfaces import Admin
from guardrail.kafka.records import ProduceResult, TopicPartition, now
from guardrail.pipeline import Observer
from guardrail.relay.metrics import RelayMetrics
from guardrail.telemetry.logs import get_logger
from guardrail.telemetry.registry import Registry

_POLL_SECONDS = 5
# The broker logs every request that it denies.
_DENIED_SECONDS = 300
# A write must last for this long, which is two of a broker's usual retention checks,
_GRACE_SECONDS = 600
# or for this share of a retention that is meant to be short.
_GRACE_SHARE = 0.1


class _Retention(NamedTuple):
    # None if age deletes nothing.
    seconds: float | None = None
    is_assumed: bool = False
    replaces_timestamps: bool = False

    @property
    def grace(self) -> float:
        if self.seconds is None:
            return _GRACE_SECONDS
        return min(_GRACE_SECONDS, self.seconds * _GRACE_SHARE)


@dataclass(slots=True)
class _Span:
    """`records` recent writes lie from offset `first` up to `end`, perhaps among others."""

    first: int
    end: int
    records: int
    watched_until: float


class RetentionCheck(Observer):
    """It watches the sinks of `pipelines`, and any other topic whose writes it is shown."""

    def __init__(
        self,
        config: Config,
        pipelines: Iterable[PipelineSettings],
        admin: Admin,
        registry: Registry,
    ) -> None:
        self._admin = admin
        self._counter = RelayMetrics(registry).expiring_writes
        self._assumed = _Retention(config.topics.retention_hours * 3600, is_assumed=True)
        self._ask_at = {each.sink: 0.0 for each in pipelines if each.sink}
        self._retentions: dict[str, _Retention] = {}
        self._spans: dict[tuple[str, TopicPartition], deque[_Span]] = defaultdict(deque)
        # By pipeline and topic. Only the first since a poll is logged at once.
        self._unlogged: Counter[tuple[str, str]] = Counter()
        self._polling = asyncio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The sinks' retention is read before this is entered."""
        task = asyncio.create_task(self.run())
        try:
            await self.poll()
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])
            await self.close()

    async def run(self) -> None:
        """Polls until it is cancelled. An outage only postpones a poll."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self.poll()

    async def close(self) -> None:
        self._log_the_rest()
        await self._admin.close()

    async def poll(self) -> None:
        """Read the sinks' retention anew, and see whether recent writes are still there."""
        async with self._polling:
            self._log_the_rest()
            try:
                await self._read_retentions()
                await self._count_deleted()
            except Exception as error:
                get_logger().error("the topics' retention could not be checked", exc_info=error)

    def published(self, results: Sequence[ProduceResult], pipeline: str) -> None:
        for place, offset, writes in results:
            retention = self._retentions.get(place.topic) or _Retention()
            records = len(writes)
            if retention.seconds is not None and not retention.replaces_timestamps:
                oldest = now() - round((retention.seconds - retention.grace) * 1000)
                if old := [w for w in writes if w.timestamp is not None and w.timestamp < oldest]:
                    self._count_expiring(pipeline, place.topic, len(old))
                    records -= len(old)
            if records and offset >= 0:
                until = time.monotonic() + retention.grace
                spans = self._spans[pipeline, place]
                last = spans[-1] if spans else None
                if last and last.end <= offset and 0 <= until - last.watched_until < _POLL_SECONDS:
                    last.end = offset + len(writes)
                    last.records += records
                else:
                    spans.append(_Span(offset, offset + len(writes), records, until))

    def _count_expiring(self, pipeline: str, topic: str, records: int) -> None:
        self._counter.labels(pipeline).inc(records)
        if (pipeline, topic) in self._unlogged:
            self._unlogged[pipeline, topic] += records
        else:
            self._unlogged[pipeline, topic] = 0
            self._log_expiring(pipeline, topic, records)

    def _log_the_rest(self) -> None:
        unlogged, self._unlogged = self._unlogged, Counter()
        for (pipeline, topic), records in (+unlogged).items():
            self._log_expiring(pipeline, topic, records)

    def _log_expiring(self, pipeline: str, topic: str, records: int) -> None:
        get_logger(pipeline=pipeline).error(
            "the sink expires records on arrival; raise its retention.ms",
            topic=topic,
            records=records,
            **_described(self._retentions[topic]),
        )

    async def _read_retentions(self) -> None:
        due = [sink for sink, at in self._ask_at.items() if at <= time.monotonic()]
        for sink, options in (await self._admin.topic_options(due) if due else {}).items():
            retention = self._assumed if options is None else _retention_in(options)
            if retention.is_assumed:
                self._ask_at[sink] = time.monotonic() + _DENIED_SECONDS
            if retention == self._retentions.get(sink):
                continue
            self._retentions[sink] = retention
            log = get_logger(topic=sink)
            log.info("sink retention", **_described(retention))
            if retention.replaces_timestamps:
                log.warning("the sink replaces timestamps; set its message.timestamp.type")

    async def _count_deleted(self) -> None:
        moment = time.monotonic()
        for key, spans in list(self._spans.items()):
            self._spans[key] = deque(span for span in spans if span.watched_until > moment)
            if not self._spans[key]:
                del self._spans[key]
        if not self._spans:
            return
        starts = await self._admin.start_offsets({place.topic for _, place in self._spans})
        for (pipeline, place), spans in self._spans.items():
            start = starts.get(place.topic, {}).get(place.partition, 0)
            if records := sum(_cut_off(span, start) for span in spans):
                self._counter.labels(pipeline).inc(records)
                get_logger(pipeline=pipeline).error(
                    "a topic deleted records just after they were written; raise its retention",
                    topic=place.topic,
                    partition=place.partition,
                    records=records,
                )


def _cut_off(span: _Span, start: int) -> int:
    """Take what lies below `start` out of `span`, and return how many records that was at most."""
    gone = min(span.records, max(0, start - span.first))
    span.first = max(span.first, start)
    span.records -= gone
    return gone


def _retention_in(options: Mapping[str, str]) -> _Retention:
    milliseconds = int(options.get("retention.ms") or -1)
    deletes = milliseconds >= 0 and "delete" in options.get("cleanup.policy", "delete")
    return _Retention(
        milliseconds / 1000 if deletes else None,
        replaces_timestamps=options.get("message.timestamp.type") == "LogAppendTime",
    )


def _described(retention: _Retention) -> dict[str, Any]:
    hours = "unlimited" if retention.seconds is None else round(retention.seconds / 3600, 3)
    why = {"assumed": "no DescribeConfigs right on it"} if retention.is_assumed else {}
    return {"retention_hours": hours, **why}

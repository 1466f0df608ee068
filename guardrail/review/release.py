"""Make up what a release or a retry delivers. A verdict only points to it, and holds no content."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import NamedTuple, get_args

from aiokafka.errors import TopicAuthorizationFailedError

from guardrail.config.model import Config, KafkaSettings, PipelineSettings
from guardrail.guard import Guard, ReleaseGuard
from guardrail.kafka.admin import Cluster
from guardrail.kafka.publisher import Message
from guardrail.kafka.reader import OffsetReader, groupless
from guardrail.kafka.records import (
    ORIGINAL_IS_BATCH,
    Header,
    Inspected,
    OversizedRecord,
    Record,
    Write,
    now,
    size_of,
)
from guardrail.payloads.causes import SCORER_UNAVAILABLE
from guardrail.pipeline.executor import alone_if_large
from guardrail.pipeline.quarantine import QuarantineRecord, SourceAddress
from guardrail.relay.routing import Router
from guardrail.results import Unscanned
from guardrail.review.service import item_in
from guardrail.review.verdicts import ReviewAction, ReviewVerdict, rejection_reason
from guardrail.telemetry.logs import log_failure

_RELEASED: Header = ("guardrail-released", b"true")
_FETCH_MILLISECONDS = 20
# An original is written beside its quarantine record, or while the relay is retrying both.
_NEARBY_MILLISECONDS = 60_000


class ReleaseResult(NamedTuple):
    # A key of `OUTCOMES`.
    outcome: str
    messages: Sequence[Message] = ()


class ReleaseBuilder:
    def __init__(self, config: Config, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._stack = AsyncExitStack()
        self._fetcher: OffsetReader | None = None
        self.use(config)

    def use(self, config: Config) -> None:
        """Take a reloaded configuration's policies."""
        self._config = config
        self._routers: dict[tuple[str, bool], Router] = {}

    async def close(self) -> None:
        self._fetcher = None
        await self._stack.aclose()

    async def pack(self, verdict: ReviewVerdict) -> ReleaseResult:
        config, at, is_retry = self._config, verdict.quarantined, verdict.verdict is None
        entry = at and await self._fetch(config.topics.quarantine, at.partition, at.offset)
        if not entry or not (item := item_in(entry, verdict.id)):
            return ReleaseResult("gone")
        deed: ReviewAction = "retry" if is_retry else "release"
        if problem := rejection_reason(deed, item, entry.timestamp, now(), config, verdict.force):
            return ReleaseResult(problem)
        pipeline = next(each for each in config.pipelines if each.name == item.pipeline)
        assert item.source
        assert pipeline.sink
        if not verdict.force and (problem := await self._doubt_about(pipeline.sink)):
            return ReleaseResult(problem)
        original = await self._original(item, item.source, entry.timestamp)
        parcel = ReleaseResult("gone")
        if original:
            parcel = await asyncio.to_thread(self._inspect, pipeline, item, original, is_retry)
        if parcel.outcome in ("gone", "unreadable") and not is_retry and item.record:
            return await asyncio.to_thread(self._inspect, pipeline, item, _copy_in(item), is_retry)
        return parcel

    def _inspect(
        self, pipeline: PipelineSettings, item: QuarantineRecord, original: Record, is_retry: bool
    ) -> ReleaseResult:
        router = self._router(pipeline, is_retry)
        (record,) = alone_if_large(size_of(original), lambda: router.inspect([original], b""))
        record.id = item.id.encode()
        if record.decision.action == "unreadable":
            log_failure(record.decision, pipeline=pipeline.name)
            is_outage = record.decision.cause == SCORER_UNAVAILABLE
            return ReleaseResult(SCORER_UNAVAILABLE if is_outage else "unreadable")
        if not is_retry and (record.decision.action == "block" or record.decision.shadow):
            return ReleaseResult("attack_in_history")
        if not is_retry:
            # A copy is masked already, so only its item knows what was left uninspected.
            kinds = (*item.unscanned, *record.decision.unscanned)
            unscanned = tuple(each for each in get_args(Unscanned) if each in kinds)
            record.decision = replace(
                record.decision, action="pass", policy=router.policy.version, unscanned=unscanned
            )
        outcome = "blocked" if record.decision.action == "block" else "delivered"
        return ReleaseResult(
            outcome, [_message(each, router, record) for each in router.writes([record])]
        )

    def _router(self, pipeline: PipelineSettings, is_retry: bool) -> Router:
        config, routers = self._config, self._routers
        if (key := (pipeline.name, is_retry)) not in routers:
            routers[key] = Router(pipeline, config, guard=Guard if is_retry else ReleaseGuard)
        return routers[key]

    async def _doubt_about(self, sink: str) -> str | None:
        cluster = Cluster(self._config, self._kafka, ())
        try:
            await cluster.connect()
            policy = await cluster.cleanup_policy(sink)
        finally:
            await cluster.close()
        return "sink_unknown" if policy is None else "compacted" if "compact" in policy else None

    async def _original(
        self, item: QuarantineRecord, at: SourceAddress, written_at: int
    ) -> Record | None:
        found = await self._fetch(at.topic, at.partition, at.offset)
        # Another timestamp means that the topic was made anew.
        if found and found.timestamp == at.timestamp:
            return found
        if item.action != "unreadable":
            return None
        topic = self._config.topics.unreadable_topic(item.pipeline)
        span = written_at - _NEARBY_MILLISECONDS, written_at + _NEARBY_MILLISECONDS
        try:
            async for found in (await self._connected()).between(topic, at.partition, *span):
                if ("guardrail-id", item.id.encode()) in found.headers:
                    kind = OversizedRecord if ORIGINAL_IS_BATCH in found.headers else Record
                    return kind(*_address(at), found.key, found.value, found.headers)
        except TopicAuthorizationFailedError:
            await self.close()
        return None

    async def _fetch(self, topic: str, partition: int, offset: int) -> Record | None:
        try:
            return await (await self._connected()).record(topic, partition, offset)
        except TopicAuthorizationFailedError:
            await self.close()
            return None

    async def _connected(self) -> OffsetReader:
        if self._fetcher is None:
            reading = groupless(self._kafka, _FETCH_MILLISECONDS)
            self._fetcher = OffsetReader(await self._stack.enter_async_context(reading))
        return self._fetcher


def _address(at: SourceAddress) -> tuple[str, int, int, int]:
    return at.topic, at.partition, at.offset, at.timestamp


def _message(write: Write, router: Router, record: Inspected) -> Message:
    headers = [*write.headers, _RELEASED] if write.topic == router.sink else write.headers
    return Message(
        write.topic, write.key, write.value, headers, write.timestamp, record.source.partition
    )


def _copy_in(item: QuarantineRecord) -> Record:
    """Return what stands in for an original that is gone. It is masked, and holds no media."""
    content = item.record
    assert content
    assert item.source
    headers: list[Header] = [(name, it.data if it else None) for name, it in content.headers]
    key, value = (each.data if each else None for each in (content.key, content.value))
    return Record(*_address(item.source), key, value, headers)

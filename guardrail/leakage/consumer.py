"""Fetch drawn records from their sinks, and have the auditor rescan them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import TYPE_CHECKING

from aiokafka.errors import TopicAuthorizationFailedError

from guardrail.config.model import Config, KafkaSettings
from guardrail.kafka.agents import AgentSession
from guardrail.kafka.publisher import Message
from guardrail.kafka.reader import OffsetReader, groupless
from guardrail.kafka.records import Record, now, size_of
from guardrail.payloads.causes import UnreadableError
from guardrail.pipeline.executor import alone_if_large
from guardrail.review.metrics import AuditOutcome, QualityMetrics
from guardrail.spikes.alerts import LeakAlert
from guardrail.spikes.reports import AuditRequest
from guardrail.telemetry.logs import get_logger

if TYPE_CHECKING:
    from guardrail.leakage.auditor import Auditor, Suspicion

_MOST_WAITING = 20_000
_FETCH_MILLISECONDS = 20


class AuditConsumer:
    """A model may be slow, so the agent only queues the work."""

    def __init__(self, config: Config, kafka: KafkaSettings, metrics: QualityMetrics) -> None:
        self._config = config
        self._kafka = kafka
        self._metrics = metrics
        self._queue: asyncio.Queue[AuditRequest] = asyncio.Queue()
        self._waiting = 0
        self._thread = ThreadPoolExecutor(1)
        self._warned: set[str] = set()

    def take(self, pointers: AuditRequest) -> None:
        if self._waiting >= _MOST_WAITING:
            self._metrics.dropped.labels("audit").inc(len(pointers.records))
        else:
            self._waiting += len(pointers.records)
            self._queue.put_nowait(pointers)

    async def run(self, session: AgentSession) -> None:
        while True:
            pointers = await self._queue.get()
            # A consumer that has failed is replaced with the session, or on the next pointer.
            async with groupless(self._kafka, _FETCH_MILLISECONDS) as consumer:
                fetcher = OffsetReader(consumer)
                while await self._audit_all(pointers, fetcher, session):
                    pointers = await self._queue.get()

    async def _audit_all(
        self, pointers: AuditRequest, fetcher: OffsetReader, session: AgentSession
    ) -> bool:
        """False if the fetcher is of no more use."""
        self._waiting -= len(pointers.records)
        audited = self._metrics.audited
        for done, (offset, record_id) in enumerate(pointers.records.items()):
            try:
                record = await fetcher.record(pointers.topic, pointers.partition, offset)
            except TopicAuthorizationFailedError:
                self._warn_once(f"the auditor may not read {pointers.topic}")
                audited.labels(pointers.pipeline, "gone").inc(len(pointers.records) - done)
                return False
            outcome: AuditOutcome = "gone"
            if record and ("guardrail-id", record_id.encode()) in record.headers:
                outcome = await self._audit(pointers.pipeline, record_id, record, session)
            audited.labels(pointers.pipeline, outcome).inc()
        return True

    async def _audit(
        self, pipeline: str, record_id: str, record: Record, session: AgentSession
    ) -> AuditOutcome:
        try:
            found = await asyncio.wrap_future(self._thread.submit(self._rescan, pipeline, record))
        except UnreadableError:
            return "unreadable"
        except Exception as error:
            get_logger(role="monitor", pipeline=pipeline).error("an audit failed", exc_info=error)
            return "unreadable"
        if problem := self._auditor.ner_problem:
            self._warn_once(f"the auditor works without its name model: {problem}")
        if not found:
            return "clean"
        alert = LeakAlert(
            id=record_id,
            pipeline=pipeline,
            at=now(),
            topic=record.topic,
            partition=record.partition,
            offset=record.offset,
            suspects=tuple(found),
        )
        value = alert.model_dump_json().encode()
        await session.publisher.write(
            [Message(self._config.topics.alerts, pipeline.encode(), value)]
        )
        for pii_type in {each.type for each in found}:
            self._metrics.leaks.labels(pipeline, pii_type).inc()
        return "leak"

    def _rescan(self, pipeline: str, record: Record) -> list["Suspicion"]:
        audit = partial(self._auditor.audit, pipeline, record.key, record.headers, record.value)
        return alone_if_large(size_of(record), audit)

    @cached_property
    def _auditor(self) -> "Auditor":
        from guardrail.leakage.auditor import Auditor

        return Auditor(self._config.monitor.leakage)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            get_logger(role="monitor").warning(message)

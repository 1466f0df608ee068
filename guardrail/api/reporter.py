"""Tell the broker of HTTP calls. No call ever waits for it, or fails because of it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from guardrail.api.bodies import serialise
from guardrail.config.model import Config
from guardrail.engine.reading import Payload
from guardrail.guard import Guard
from guardrail.kafka.admin import Cluster
from guardrail.kafka.errors import StartupError
from guardrail.kafka.publisher import Message
from guardrail.kafka.records import Inspected, Record, is_quarantined, now, quarantine_value
from guardrail.kafka.retrying import Backoff
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.pipeline.metrics import Metrics
from guardrail.pipeline.tenants import Pseudonyms
from guardrail.results import Decision
from guardrail.review.observer import Witness
from guardrail.telemetry.logs import get_logger, libraries_silenced

# Calls are looked at together, which costs each of them less.
_GATHER_SECONDS = 0.05
_GATHER_BYTES = 4 * 1024 * 1024
_LONGEST_RETRY_SECONDS = 30


class Uplink:
    def __init__(self, config: Config, metrics: Metrics) -> None:
        assert config.kafka
        self._config = config
        self._metrics = metrics
        self._cluster = Cluster(config, config.kafka, ["serve"])
        self._side = BackgroundExecutor(config.kafka, metrics)
        self._pseudonyms = Pseudonyms(config.secret)
        self._witnesses: dict[str, Witness] = {}
        self._calls: defaultdict[tuple[str, Guard], list[Inspected]] = defaultdict(list)
        self._gathered_bytes = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        creating = asyncio.create_task(self._create_topics())
        async with self._side.running(after=creating):
            try:
                yield
            finally:
                self._look()

    def report(
        self,
        pipeline: str,
        record_id: str,
        payload: Payload,
        decision: Decision,
        guard: Guard,
        tenant: str | None,
    ) -> None:
        if not self._calls:
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._look)
        record = self._as_record(record_id, payload, decision, tenant)
        self._calls[pipeline, guard].append(record)
        self._gathered_bytes += len(record.payload)
        if self._gathered_bytes > _GATHER_BYTES:
            self._look()

    def _look(self) -> None:
        calls, self._calls, self._gathered_bytes = self._calls, defaultdict(list), 0
        for (pipeline, guard), records in calls.items():
            for record in records:
                if is_quarantined(record.decision):
                    self._quarantine(pipeline, record)
            if pipeline not in self._witnesses:
                self._witnesses[pipeline] = Witness(
                    pipeline, self._config, self._side, self._metrics
                )
            self._witnesses[pipeline].settled(records, guard)

    def _as_record(
        self, record_id: str, payload: Payload, decision: Decision, tenant: str | None
    ) -> Inspected:
        # The queues count a payload's bytes. Parsed JSON and findings take many times as much.
        decision = replace(decision, output=None, spans=())
        value = b"" if decision.action == "unreadable" else _as_bytes(payload)
        source = Record("", 0, 0, now(), None, value, ())
        record = Inspected(source, record_id.encode(), decision, None, ())
        record.tenant = self._pseudonyms.of(tenant)
        return record

    def _quarantine(self, pipeline: str, record: Inspected) -> None:
        whole, note = (
            Message(
                self._config.topics.quarantine, record.id, quarantine_value(pipeline, record, it)
            )
            for it in (True, False)
        )
        self._side.outbox.put("quarantine", whole, instead=note)

    async def _create_topics(self) -> None:
        backoff = Backoff(_LONGEST_RETRY_SECONDS)
        while True:
            try:
                with libraries_silenced():
                    await self._cluster.connect()
                    return await self._cluster.create_missing_topics()
            except StartupError as error:
                # Before the first call, a worker that can't start is about to say so itself.
                if self._witnesses:
                    get_logger().warning("calls are served without the broker", reason=str(error))
            finally:
                await self._cluster.close()
            await asyncio.sleep(backoff.next())


def _as_bytes(payload: Payload) -> bytes:
    if isinstance(payload, bytes):
        return payload
    return payload.encode(errors="replace") if isinstance(payload, str) else serialise(payload)

"""The jobs role: an agent that has each job done in a child process, and publishes its result."""

import asyncio
import contextlib
import re
import time
from collections import Counter
from itertools import product

from guardrail.config.model import Config
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import (
    KINDS,
    Job,
    JobOutcome,
    JobPosition,
    ParsedJob,
    Result,
    read_job,
    refuse_job,
)
from guardrail.jobs.metrics import FINDINGS, JobMetrics
from guardrail.jobs.process import JobProcess
from guardrail.kafka.agents import AgentSession
from guardrail.kafka.errors import RecordError
from guardrail.kafka.internals.fetching import admit_records_of
from guardrail.kafka.reader import KafkaError
from guardrail.kafka.records import Message, OversizedRecord, Record, now
from guardrail.telemetry.logs import get_logger
from guardrail.telemetry.registry import Registry

_NOTE = re.compile(r"v1 attempts=(\d{1,9})")
_NOTE_SECONDS = 1
_TIDY_SECONDS = 1
_EXPIRED = JobError("expired", "no worker was free before expires_at")
_INTERRUPTED = JobError("too_many_attempts", "its worker was lost each time; see jobs.max_attempts")
_OVERSIZED = JobError("too_large", "the record is too large to decompress")
_REFUSED = JobError("result_too_large", "the results topic refused the result")


class JobConsumer:
    """It adds its agent to `session`, and does one job at a time.

    A job that takes its whole worker down must not come back for ever. So its starts are counted
    in the note beside the group's offset, which stays at the job until that has a result.
    """

    def __init__(self, config: Config, registry: Registry, session: AgentSession) -> None:
        self._config, self._session, self._metrics = config, session, JobMetrics(registry)
        for each, finding in product(config.pipelines, FINDINGS):
            if each.claims:
                self._metrics.claims.labels(each.name, finding)
        admit_records_of(config.jobs.record_bytes, config.topics.jobs)
        session.agent(config.topics.jobs, self.take)
        session.add_task(self.drop_what_moved())
        session.on_close(self.close)
        # A PDF that crashes its child does not cost the other one its model and its indexes.
        self._processes = {kind: JobProcess(config) for kind in KINDS}
        self._turn = asyncio.Lock()
        # A rebalance cancels `take` but not the work, since the partition often comes back to us.
        self._begun: dict[tuple[int, int], asyncio.Task[None]] = {}

    async def take(self, record: Record) -> None:
        where = record.partition, record.offset
        if others := [task for place, task in self._begun.items() if place != where]:
            await asyncio.wait(others)
        noted = _NOTE.fullmatch(await self._session.note_at(record))
        earlier = int(noted[1]) if noted else 0
        try:
            await self._note(record, earlier + 1)
            if where not in self._begun:
                self._begun[where] = asyncio.create_task(self._settle(record, earlier + 1))
            await asyncio.wait([task := self._begun[where]])
        except asyncio.CancelledError:
            # A drain or a rebalance is not the job's fault.
            with contextlib.suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(_NOTE_SECONDS):
                    await self._note(record, earlier)
            raise
        self._begun.pop(where, None)
        if task.exception():
            # Nor is a topic that takes no writes.
            await self._note(record, earlier)
        task.result()

    async def _note(self, record: Record, attempts: int) -> None:
        await self._session.commit_note(record, f"v1 attempts={attempts}")

    async def drop_what_moved(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            if self._begun and self._session.is_reading:
                ours = self._session.partitions(self._config.topics.jobs)
                for where in [each for each in self._begun if each[0] not in ours]:
                    self._begun.pop(where).cancel()

    async def close(self) -> None:
        for task in self._begun.values():
            task.cancel()
        for child in self._processes.values():
            await child.stop()

    async def _settle(self, record: Record, attempt: int) -> None:
        reading = await asyncio.to_thread(self._read, record, attempt)
        async with self._turn:
            started = time.monotonic()
            outcome = await self._outcome(reading.job)
            seconds = time.monotonic() - started
        result = self._result(record, reading, outcome, attempt, seconds)
        try:
            await self._publish(result)
        except RecordError:
            result = self._result(record, reading, JobOutcome.failure(_REFUSED), attempt, seconds)
            await self._publish(result)
        self._count(result)

    def _read(self, record: Record, attempt: int) -> ParsedJob:
        if isinstance(record, OversizedRecord):
            return refuse_job(None, _OVERSIZED)
        # Parsing may be what took the earlier workers down.
        if attempt > self._config.jobs.max_attempts:
            return refuse_job(record.value, _INTERRUPTED)
        return read_job(record.value, self._config.jobs.record_bytes)

    async def _outcome(self, job: Job | JobError) -> JobOutcome:
        if isinstance(job, JobError):
            return JobOutcome.failure(job)
        if job.expires_at is not None and job.expires_at < time.time() * 1000:
            return JobOutcome.failure(_EXPIRED)
        return await self._processes[job.kind].run(job)

    def _result(
        self, record: Record, reading: ParsedJob, outcome: JobOutcome, attempt: int, seconds: float
    ) -> Result:
        # It becomes a label, so it must be one of ours.
        named = getattr(reading.job, "pipeline", None)
        return Result(
            **dict(outcome),
            id=reading.id or f"invalid-{record.partition}-{record.offset}",
            kind=reading.kind,
            pipeline=named if any(each.name == named for each in self._config.pipelines) else None,
            job=JobPosition(partition=record.partition, offset=record.offset),
            attempt=attempt,
            seconds=round(seconds, 3),
            at=now(),
        )

    async def _publish(self, result: Result) -> None:
        message = Message(self._config.topics.results, result.id.encode(), result.encoded())
        await self._session.publisher.write([message])

    def _count(self, result: Result) -> None:
        self._metrics.jobs.labels(result.kind, result.outcome).inc()
        self._metrics.seconds.labels(result.kind, result.outcome).observe(result.seconds)
        findings: Counter[str] = Counter()
        # A child reads strangers' files, so its report may have any shape.
        with contextlib.suppress(TypeError, KeyError):
            claims = (result.report or {}).get("claims", ())
            findings = Counter(each["finding"] for each in claims if each["label"] != "duplicate")
        for finding in findings.keys() & FINDINGS:
            self._metrics.claims.labels(result.pipeline or "", finding).inc(findings[finding])
        # The id is the sender's text, so the log has the position.
        log = get_logger(kind=result.kind, seconds=result.seconds, **dict(result.job))
        if result.cause:
            log.warning("job failed", cause=result.cause, reason=result.message)
        else:
            log.debug("job done")

"""This module gives reviewers the queue as the topics have it, and writes their verdicts."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from typing import NamedTuple

from pydantic import ValidationError

from guardrail.config.model import Config
from guardrail.guard import Guard
from guardrail.kafka.errors import StartupError, TopicError
from guardrail.kafka.publisher import publishing
from guardrail.kafka.reader import (
    KafkaError,
    OffsetReader,
    TopicAuthorizationFailedError,
    groupless,
)
from guardrail.kafka.records import Record, now
from guardrail.kafka.tailer import TopicTailer
from guardrail.payloads.causes import UnreadableError
from guardrail.pipeline.quarantine import QuarantineRecord, Stratum
from guardrail.pipeline.tenants import Pseudonyms
from guardrail.review.estimates import StratumCounts
from guardrail.review.filters import Filter
from guardrail.review.index import Index, Row
from guardrail.review.verdicts import (
    LONGEST_NOTE,
    SUCCESSES,
    Position,
    ReviewAction,
    ReviewVerdict,
    judgement,
    parse_review,
    rejection_reason,
)

_HOUR = 3_600_000
_TIDY_RECORDS = 20_000
_WRITE_SECONDS = 30
_PULSE_SECONDS = 2
_SILENT_SECONDS = 20


class ReviewOutcome(NamedTuple):
    """`name` is a key of `OUTCOMES`, "pending", or the judgement of a verdict with no delivery."""

    name: str
    succeeded: bool


class ReviewService:
    """Someone must keep `tailer.run()` going. Each call that needs the broker waits for it."""

    def __init__(
        self, config: Config, topics: Iterable[str], on_alert: Callable[[bytes], None] | None = None
    ) -> None:
        """It follows `topics`: any of quarantine, samples, reviews and, for `on_alert`, alerts."""
        assert config.kafka
        self.index = Index()
        self.tailer = TopicTailer(config.kafka, topics, self._take)
        # Records in a format that we don't know.
        self.skipped = 0
        self._config, self._kafka, self._on_alert = config, config.kafka, on_alert
        self._untidy = 0

    def evidence(self) -> dict[str, dict[Stratum, StratumCounts]]:
        """For each pipeline, what `estimates` takes."""
        self._tidy()
        since = now() - int(self._config.monitor.review.estimate_hours * _HOUR)
        return dict(self.index.evidence(since))

    def tenant(self, name: str) -> str:
        """Return what items call the tenant that has this name, or this pseudonym."""
        if self.index.rows(Filter(tenant=name), 1):
            return name
        return Pseudonyms(self._config.secret).of(name) or name

    async def items(
        self, rows: Sequence[Row]
    ) -> AsyncIterator[tuple[Row, QuarantineRecord | None]]:
        """In the topics' order. None for one that has expired since it was indexed."""
        topics = self._config.topics
        async with groupless(self._kafka, wait_ms=20) as consumer:
            reader = OffsetReader(consumer)
            for row in sorted(rows, key=lambda row: (row.quarantined, row.partition, row.offset)):
                topic = topics.quarantine if row.quarantined else topics.samples
                yield row, item_in(await reader.record(topic, row.partition, row.offset), row.id)

    async def decide(
        self,
        rows: Sequence[Row],
        action: ReviewAction,
        who: str,
        why: str = "",
        force: bool = False,
    ) -> dict[str, ReviewVerdict | str]:
        """Return for each id the verdict that was written, or the key in `OUTCOMES` of why not."""
        results: dict[str, ReviewVerdict | str] = {}
        why = self._masker.mask(_plain(why))
        async for row, item in self.items(rows):
            problem = (
                rejection_reason(action, item, row.at, now(), self._config, force)
                if item
                else "gone"
            )
            if problem:
                results[row.id] = problem
                continue
            position = Position(partition=row.partition, offset=row.offset)
            results[row.id] = ReviewVerdict(
                id=row.id,
                pipeline=row.pipeline,
                action=row.action,
                request=uuid.uuid4().hex,
                verdict=judgement(action, row.action),
                deliver=action in ("release", "retry"),
                force=force,
                who=_plain(who),
                at=now(),
                why=why,
                quarantined=position if row.quarantined else None,
            )
        if verdicts := [each for each in results.values() if isinstance(each, ReviewVerdict)]:
            topic = self._config.topics.reviews
            try:
                async with asyncio.timeout(_WRITE_SECONDS), publishing(self._kafka) as publisher:
                    # The key lets one agent see all that is said about an item, in order.
                    await publisher.write(each.as_message(topic, each.id) for each in verdicts)
            except TimeoutError:
                raise TopicError(topic, "no answer; the verdict may have been written") from None
            await self.tailer.catch_up()
        return results

    async def outcomes(
        self, decided: Mapping[str, ReviewVerdict | str], seconds: float
    ) -> dict[str, ReviewOutcome]:
        """Return what came of `decide`. Deliveries are "pending" after `seconds` of silence."""
        found, waiting = {}, {}
        for item_id, result in decided.items():
            if isinstance(result, str):
                found[item_id] = ReviewOutcome(result, False)
            elif result.deliver:
                found[item_id], waiting[item_id] = ReviewOutcome("pending", not seconds), result
            else:
                found[item_id] = ReviewOutcome(str(result.verdict), True)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds) as limit:
                while seconds and waiting:
                    for item_id, verdict in list(waiting.items()):
                        if receipt := self.index.receipt(item_id, verdict.request):
                            del waiting[item_id]
                            name = receipt.outcome
                            found[item_id] = ReviewOutcome(name, name in SUCCESSES)
                            limit.reschedule(asyncio.get_running_loop().time() + seconds)
                    if waiting:
                        await self.tailer.moved()
        return found

    @cached_property
    def _masker(self) -> Guard:
        return Guard("logs")

    def _take(self, record: Record) -> None:
        topics, value = self._config.topics, record.value or b""
        position = Position(partition=record.partition, offset=record.offset)
        try:
            if record.topic == topics.reviews:
                self.index.add_review(parse_review(value), position)
            elif record.topic == topics.alerts and self._on_alert:
                self._on_alert(value)
            else:
                self.index.add_item(
                    QuarantineRecord.model_validate_json(value), record.timestamp, position
                )
        except (ValueError, UnreadableError):
            self.skipped += 1
        self._untidy += 1
        if self._untidy >= _TIDY_RECORDS:
            self._tidy()

    def _tidy(self) -> None:
        hours = max(self._config.topics.retention_hours, self._config.monitor.review.estimate_hours)
        # An operator's own topics may keep more than we would ask for.
        self.index.forget(now() - int(2 * hours * _HOUR), now() - int(4 * hours * _HOUR))
        self._untidy = 0


@asynccontextmanager
async def open_review_service(
    config: Config, topics: Sequence[str], on_alert: Callable[[bytes], None] | None = None
) -> AsyncIterator[ReviewService]:
    """Yield a service that has read `topics`. Any trouble is a `StartupError`."""
    service = ReviewService(config, topics, on_alert)
    try:
        async with asyncio.TaskGroup() as tasks:
            following = tasks.create_task(service.tailer.run())
            watching = tasks.create_task(_fail_in_silence(service.tailer))
            await service.tailer.catch_up()
            yield service
            following.cancel()
            watching.cancel()
    except ExceptionGroup as group:
        error = group.exceptions[0]
        if isinstance(error, TopicError):
            raise StartupError(f"could not write to {error.topic} ({error.reason})") from None
        if isinstance(error, TopicAuthorizationFailedError):
            raise StartupError(f"you need the right to read {', '.join(topics)}") from None
        if isinstance(error, KafkaError):
            raise StartupError(f"a request to the broker failed ({type(error).__name__})") from None
        raise error from None


async def _fail_in_silence(tailer: TopicTailer) -> None:
    """Kafka's clients wait out an outage, but nobody at a terminal wants to."""
    while True:
        await asyncio.sleep(_PULSE_SECONDS)
        if await tailer.pulse(_SILENT_SECONDS) == "away":
            raise StartupError("the broker has stopped answering")


def item_in(record: Record | None, item_id: str) -> QuarantineRecord | None:
    with contextlib.suppress(ValidationError):
        if (
            record
            and (item := QuarantineRecord.model_validate_json(record.value or b"")).id == item_id
        ):
            return item
    return None


def _plain(note: str) -> str:
    return note[:LONGEST_NOTE].encode(errors="replace").decode()

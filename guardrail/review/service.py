"""The reviewer's desk: the queue as the topics have it, and the verdicts that go back to them."""

import asyncio
import contextlib
import uuid
from collections import deque
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property

from aiokafka.errors import KafkaError, TopicAuthorizationFailedError
from pydantic import ValidationError

from guardrail.config.model import Config, KafkaSettings
from guardrail.guard import Guard
from guardrail.kafka.errors import StartupError, TopicError
from guardrail.kafka.publisher import Message, Publisher
from guardrail.kafka.reader import OffsetReader, groupless
from guardrail.kafka.records import Record, now
from guardrail.kafka.tailer import TopicTailer
from guardrail.payloads.causes import UnreadableError
from guardrail.pipeline.quarantine import QuarantineRecord
from guardrail.pipeline.tenants import Pseudonyms
from guardrail.review.estimates import Stratum, StratumCounts
from guardrail.review.index import Index, Row
from guardrail.review.verdicts import (
    LONGEST_NOTE,
    Position,
    Receipt,
    ReviewAction,
    ReviewVerdict,
    judgement,
    parse_review,
    rejection_reason,
)
from guardrail.spikes.alerts import Alert, SpikeAlert, parse_alert

_HOUR = 3_600_000
_TIDY_RECORDS = 20_000
_RECENT_ALERTS = 1000
_WRITE_SECONDS = 30
_PULSE_SECONDS = 2
_SILENT_SECONDS = 20


class ReviewService:
    """Someone must keep `follower.run()` going. Each call that needs the broker waits for it."""

    def __init__(self, config: Config, kafka: KafkaSettings, topics: Iterable[str]) -> None:
        """`topics` are those to mirror, of quarantine, samples, reviews and alerts."""
        self.index = Index()
        self.follower = TopicTailer(kafka, topics, self._take)
        # The oldest first.
        self.alerts: deque[Alert] = deque(maxlen=_RECENT_ALERTS)
        self.open_spikes: dict[str, SpikeAlert] = {}
        # Records in a format that we don't know.
        self.skipped = 0
        self._config = config
        self._kafka = kafka
        self._untidy = 0

    def evidence(self) -> dict[str, dict[Stratum, StratumCounts]]:
        """For each pipeline, what `estimates` takes."""
        self._tidy()
        since = now() - int(self._config.monitor.review.estimate_hours * _HOUR)
        return dict(self.index.evidence(since))

    def tenant(self, name: str) -> str:
        """What items and alerts call this tenant."""
        return Pseudonyms(self._config.secret).of(name) or name

    async def items(
        self, rows: Sequence[Row]
    ) -> AsyncIterator[tuple[Row, QuarantineRecord | None]]:
        """In the topics' order. None for one that has expired since it was indexed."""
        topics = self._config.topics
        async with groupless(self._kafka, wait_ms=20) as consumer:
            fetcher = OffsetReader(consumer)
            for row in sorted(rows, key=lambda row: (row.quarantined, row.partition, row.offset)):
                topic = topics.quarantine if row.quarantined else topics.samples
                yield row, item_in(await fetcher.record(topic, row.partition, row.offset), row.id)

    async def decide(
        self, rows: Sequence[Row], deed: ReviewAction, who: str, why: str = "", force: bool = False
    ) -> dict[str, ReviewVerdict | str]:
        """For each id, the verdict that was written, or the key in `OUTCOMES` of why none was."""
        results: dict[str, ReviewVerdict | str] = {}
        why = self._masker.mask(_plain(why))
        async for row, item in self.items(rows):
            problem = (
                rejection_reason(deed, item, row.at, now(), self._config, force) if item else "gone"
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
                verdict=judgement(deed, row.action),
                deliver=deed in ("release", "retry"),
                force=force,
                who=_plain(who),
                at=now(),
                why=why,
                quarantined=position if row.quarantined else None,
            )
        if verdicts := [each for each in results.values() if isinstance(each, ReviewVerdict)]:
            async with self._publishing() as publisher:
                await publisher.write(review_message(self._config, each) for each in verdicts)
            await self.follower.catch_up()
        return results

    async def receipts(
        self, verdicts: Iterable[ReviewVerdict], seconds: float
    ) -> dict[str, Receipt]:
        """By id. It gives up once a monitor has answered none of the rest for `seconds`."""
        waiting, found = {each.request: each.id for each in verdicts}, {}
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds) as limit:
                while True:
                    for request, item_id in list(waiting.items()):
                        if receipt := self.index.receipt(item_id, request):
                            found[waiting.pop(request)] = receipt
                            limit.reschedule(asyncio.get_running_loop().time() + seconds)
                    if not waiting:
                        break
                    await self.follower.moved()
        return found

    @cached_property
    def _masker(self) -> Guard:
        return Guard("logs")

    @asynccontextmanager
    async def _publishing(self) -> AsyncIterator[Publisher]:
        async with AsyncExitStack() as stack:
            publisher = Publisher(self._kafka)
            stack.push_async_callback(publisher.close)
            try:
                async with asyncio.timeout(_WRITE_SECONDS):
                    await publisher.start()
                    yield publisher
            except TimeoutError:
                why = "no answer; the verdict may have been written"
                raise TopicError(self._config.topics.reviews, why) from None

    def _take(self, record: Record) -> None:
        topics, value = self._config.topics, record.value or b""
        position = Position(partition=record.partition, offset=record.offset)
        try:
            if record.topic == topics.reviews:
                self.index.add_review(parse_review(value), position)
            elif record.topic == topics.alerts:
                self._note(parse_alert(value))
            else:
                self.index.add_item(
                    QuarantineRecord.model_validate_json(value), record.timestamp, position
                )
        except (ValueError, UnreadableError):
            self.skipped += 1
        self._untidy += 1
        if self._untidy >= _TIDY_RECORDS:
            self._tidy()

    def _note(self, alert: Alert) -> None:
        self.alerts.append(alert)
        if isinstance(alert, SpikeAlert):
            self.open_spikes[alert.pipeline] = alert
            if alert.status == "resolved":
                del self.open_spikes[alert.pipeline]

    def _tidy(self) -> None:
        hours = max(self._config.topics.retention_hours, self._config.monitor.review.estimate_hours)
        # An operator's own topics may keep more than we would ask for.
        self.index.forget(now() - int(2 * hours * _HOUR), now() - int(4 * hours * _HOUR))
        self._untidy = 0


@asynccontextmanager
async def open_review_service(
    config: Config, topics: Sequence[str]
) -> AsyncIterator[ReviewService]:
    """A desk that has read `topics`, for a short while. Any trouble is a `StartupError`."""
    assert config.kafka
    desk = ReviewService(config, config.kafka, topics)
    try:
        async with asyncio.TaskGroup() as tasks:
            following = tasks.create_task(desk.follower.run())
            watching = tasks.create_task(_fail_in_silence(desk.follower))
            await desk.follower.catch_up()
            yield desk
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


async def _fail_in_silence(follower: TopicTailer) -> None:
    """Kafka's clients wait out an outage, but nobody at a terminal wants to."""
    while True:
        await asyncio.sleep(_PULSE_SECONDS)
        read = follower.records
        try:
            await asyncio.wait_for(follower.catch_up(), _SILENT_SECONDS)
        except TimeoutError:
            if follower.records == read:
                raise StartupError("the broker has stopped answering") from None


def item_in(record: Record | None, item_id: str) -> QuarantineRecord | None:
    with contextlib.suppress(ValidationError):
        if (
            record
            and (item := QuarantineRecord.model_validate_json(record.value or b"")).id == item_id
        ):
            return item
    return None


def review_message(config: Config, review: ReviewVerdict | Receipt) -> Message:
    """Keyed by the item's id, so that one agent sees all that is said about it, in order."""
    return Message(config.topics.reviews, review.id.encode(), review.model_dump_json().encode())


def _plain(note: str) -> str:
    return note[:LONGEST_NOTE].encode(errors="replace").decode()

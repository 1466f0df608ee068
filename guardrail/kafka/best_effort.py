"""Side records that nobody waits for. Each kind has a bounded queue, and losses are counted."""

import asyncio
import contextlib
import time
from collections import deque
from typing import Literal, NamedTuple

from guardrail.config.model import KafkaSettings
from guardrail.kafka.errors import RecordError, TopicError
from guardrail.kafka.publisher import Message, Publisher
from guardrail.kafka.retrying import Backoff
from guardrail.pipeline.metrics import Metrics
from guardrail.telemetry.logs import get_logger

Kind = Literal["quarantine", "samples", "audit", "jobs"]

_MOST_BYTES: dict[Kind, int] = {
    "quarantine": 64 << 20,
    "samples": 8 << 20,
    "audit": 4 << 20,
    "jobs": 8 << 20,
}
# What a queued message costs beside its value.
_OVERHEAD_BYTES = 300
_LETTERS_A_WRITE = 500
_REFUSED_SECONDS = 5
_WARN_SECONDS = 60


class _PendingMessage(NamedTuple):
    message: Message
    # What to write if the broker refuses the message as too large.
    instead: Message | None

    @property
    def size(self) -> int:
        return len(self.message.value or b"") + _OVERHEAD_BYTES


class BestEffortProducer:
    def __init__(self, kafka: KafkaSettings, metrics: Metrics) -> None:
        self._kafka = kafka
        self._dropped = metrics.quality.dropped
        self._queues: dict[Kind, deque[_PendingMessage]] = {kind: deque() for kind in _MOST_BYTES}
        self._bytes = dict.fromkeys(_MOST_BYTES, 0)
        # A topic that takes no writes must not hold up the others.
        self._resting_until = dict.fromkeys(_MOST_BYTES, 0.0)
        self._filled = asyncio.Event()
        self._warn_at = 0.0

    def put(self, kind: Kind, message: Message, instead: Message | None = None) -> None:
        letter = _PendingMessage(message, instead)
        if self._bytes[kind] >= _MOST_BYTES[kind]:
            self._dropped.labels(kind).inc()
            return
        self._queues[kind].append(letter)
        self._bytes[kind] += letter.size
        self._filled.set()

    async def run(self) -> None:
        """Until cancelled. It connects once there is something to write."""
        backoff = Backoff()
        while True:
            await self._next()
            try:
                async with contextlib.AsyncExitStack() as stack:
                    publisher = Publisher(self._kafka)
                    stack.push_async_callback(publisher.close)
                    await publisher.start()
                    while True:
                        await self._write(await self._next(), publisher)
            except Exception as error:
                self._warn(error)
            await asyncio.sleep(backoff.next())

    async def empty(self, seconds: float) -> None:
        """Wait a little for the queues, and say what is left."""
        deadline = time.monotonic() + seconds
        while self._ready() and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        if left := {kind: len(queue) for kind, queue in self._queues.items() if queue}:
            get_logger().warning("side records were not written", **left)

    def _ready(self) -> list[Kind]:
        now = time.monotonic()
        return [
            kind for kind, at in self._resting_until.items() if self._queues[kind] and at <= now
        ]

    async def _next(self) -> Kind:
        while not (ready := self._ready()):
            self._filled.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._filled.wait(), _REFUSED_SECONDS)
        # They take turns.
        kind = min(ready, key=self._resting_until.__getitem__)
        self._resting_until[kind] = time.monotonic()
        return kind

    async def _write(self, kind: Kind, publisher: Publisher) -> None:
        queue = self._queues[kind]
        letters = [queue[index] for index in range(min(len(queue), _LETTERS_A_WRITE))]
        try:
            try:
                await publisher.write(each.message for each in letters)
            except RecordError:
                # Some may be written twice by this, which their readers allow for.
                for letter in letters:
                    await self._write_alone(kind, letter, publisher)
        except TopicError:
            self._resting_until[kind] = time.monotonic() + _REFUSED_SECONDS
            raise
        for _ in letters:
            self._bytes[kind] -= queue.popleft().size

    async def _write_alone(self, kind: Kind, letter: _PendingMessage, publisher: Publisher) -> None:
        for message in filter(None, letter):
            with contextlib.suppress(RecordError):
                await publisher.write([message])
                return
        self._dropped.labels(kind).inc()

    def _warn(self, error: Exception) -> None:
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _WARN_SECONDS
            why = {"error": type(error).__name__}
            if isinstance(error, TopicError):
                why = {"topic": error.topic, "error": error.reason}
            get_logger().warning("side records wait to be written", **why)

"""This module writes the records that nobody waits for."""

import asyncio
import contextlib
import time
from collections import deque
from itertools import islice
from typing import Literal

from guardrail.config.model import KafkaSettings
from guardrail.kafka.errors import TopicError
from guardrail.kafka.metrics import dropped_writes
from guardrail.kafka.publisher import Publisher, publishing
from guardrail.kafka.records import Message
from guardrail.kafka.retrying import keep_trying
from guardrail.kafka.writer import RefusedWrite
from guardrail.telemetry.logs import get_logger
from guardrail.telemetry.registry import Registry

Kind = Literal["quarantine", "samples", "audit", "jobs"]

_MOST_BYTES: dict[Kind, int] = {
    "quarantine": 64 << 20,
    "samples": 8 << 20,
    "audit": 4 << 20,
    "jobs": 8 << 20,
}
# What a queued message costs beside its value.
_OVERHEAD_BYTES = 300
_MESSAGES_A_WRITE = 500
_REFUSED_SECONDS = 5
_WARN_SECONDS = 60


def _size(message: Message) -> int:
    return len(message.value or b"") + _OVERHEAD_BYTES


class BestEffortProducer:
    """Each kind of message has a bounded queue. What does not fit is dropped and counted."""

    def __init__(self, kafka: KafkaSettings, registry: Registry) -> None:
        self._kafka = kafka
        self._dropped = dropped_writes(registry)
        self._queues: dict[Kind, deque[Message]] = {kind: deque() for kind in _MOST_BYTES}
        self._bytes = dict.fromkeys(_MOST_BYTES, 0)
        # A topic that takes no writes must not hold up the others.
        self._resting_until = dict.fromkeys(_MOST_BYTES, 0.0)
        self._filled = asyncio.Event()
        self._warn_at = 0.0

    def put(self, kind: Kind, message: Message, instead: Message | None = None) -> None:
        """Queue `message`. If the broker refuses it, `instead` is written in its place."""
        if self._bytes[kind] >= _MOST_BYTES[kind]:
            self._dropped.labels(kind).inc()
            return
        self._queues[kind].append(message._replace(origin=instead))
        self._bytes[kind] += _size(message)
        self._filled.set()

    async def run(self) -> None:
        """Write until cancelled. It connects once there is something to write."""

        async def write() -> None:
            await self._next()
            async with publishing(self._kafka) as publisher:
                while True:
                    await self._write(await self._next(), publisher)

        await keep_trying(write, self._warn)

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
                async with asyncio.timeout(_REFUSED_SECONDS):
                    await self._filled.wait()
        # They take turns.
        kind = min(ready, key=self._resting_until.__getitem__)
        self._resting_until[kind] = time.monotonic()
        return kind

    async def _write(self, kind: Kind, publisher: Publisher) -> None:
        def replace_or_drop(refused: RefusedWrite) -> list[Message]:
            self._dropped.labels(kind).inc(not refused.message.origin)
            return [refused.message.origin] if refused.message.origin else []

        queue = self._queues[kind]
        messages = list(islice(queue, _MESSAGES_A_WRITE))
        try:
            await publisher.write(messages, replace_or_drop)
        except TopicError:
            self._resting_until[kind] = time.monotonic() + _REFUSED_SECONDS
            raise
        for _ in messages:
            self._bytes[kind] -= _size(queue.popleft())

    def _warn(self, error: Exception) -> None:
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _WARN_SECONDS
            why = {"error": type(error).__name__}
            if isinstance(error, TopicError):
                why = {"topic": error.topic, "error": error.reason}
            get_logger().warning("side records wait to be written", **why)

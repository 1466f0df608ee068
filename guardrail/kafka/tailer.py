"""Keep reading some topics from their start, and hand every record on, once and in order."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal

from guardrail.config.model import KafkaSettings
from guardrail.kafka.internals.clients import positions
from guardrail.kafka.reader import fetch, groupless, partitions_of
from guardrail.kafka.records import Record, TopicPartition

_DISCOVER_SECONDS = 10
_TURN_SECONDS = 0.01


class TopicTailer:
    """It reads some topics from their start, and hands on every record once and in order."""

    def __init__(
        self, kafka: KafkaSettings, topics: Iterable[str], take: Callable[[Record], None]
    ) -> None:
        self._kafka = kafka
        self._topics = set(topics)
        self._take = take
        self._positions: dict[TopicPartition, int] = {}
        self._discover_at = 0.0
        # Those who wait, each with where the topics ended when it asked; None until that is known.
        self._waiting: dict[asyncio.Event, dict[TopicPartition, int] | None] = {}
        self._moved = asyncio.Event()
        self.records = 0
        # Those that did not exist at the last look, or that we may not see.
        self.missing: set[str] = set()

    async def catch_up(self) -> None:
        """Wait until everything that is in the topics now has been handed on."""
        done = asyncio.Event()
        self._waiting[done] = None
        try:
            await done.wait()
        finally:
            del self._waiting[done]

    async def pulse(self, seconds: float) -> Literal["ready", "loading", "away"]:
        """Try to catch up. Unless asked, a broker that is gone looks like one with no news."""
        read = self.records
        try:
            async with asyncio.timeout(seconds):
                await self.catch_up()
        except TimeoutError:
            return "loading" if self.records > read else "away"
        return "ready"

    async def reach(self, record: Record) -> None:
        place = TopicPartition(record.topic, record.partition)
        while self._positions.get(place, 0) <= record.offset:
            await self.moved()

    async def moved(self) -> None:
        await self._moved.wait()

    async def run(self) -> None:
        """Until it fails. Run again, it goes on where it was."""
        async with groupless(self._kafka) as consumer:
            self._discover_at = 0
            while True:
                asking = [done for done, ends in self._waiting.items() if ends is None]
                if asking or time.monotonic() >= self._discover_at:
                    await self._discover(consumer)
                if asking:
                    ends = await consumer.end_offsets(list(consumer.assignment()))
                    self._waiting |= {done: ends for done in asking if done in self._waiting}
                    self._announce()
                await self._read(consumer)
                self._announce()

    async def _discover(self, consumer: Any) -> None:
        self._discover_at = time.monotonic() + _DISCOVER_SECONDS
        places = await partitions_of(consumer, set(self._topics))
        self.missing = self._topics - {place.topic for place in places}
        if set(places) != consumer.assignment():
            consumer.assign(places)
            for place in self._positions.keys() & places:
                consumer.seek(place, self._positions[place])

    async def _read(self, consumer: Any) -> None:
        if not consumer.assignment():
            await asyncio.sleep(_TURN_SECONDS * 20)
            return
        started = time.monotonic()
        for place, records in (await fetch(consumer)).items():
            for record in records:
                self._take(record)
                self._positions[place] = record.offset + 1
                if time.monotonic() - started > _TURN_SECONDS:
                    # A rebuild shares the event loop with the relays.
                    await asyncio.sleep(0.001)
                    started = time.monotonic()
            self.records += len(records)
        # Markers and aborted records take offsets too.
        self._positions |= positions(consumer)

    def _announce(self) -> None:
        self._moved.set()
        self._moved.clear()
        for done, ends in self._waiting.items():
            if ends is not None and all(self._positions.get(p, 0) >= ends[p] for p in ends):
                done.set()

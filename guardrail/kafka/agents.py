"""Run one role's faust agents, and start them anew from the committed offsets if they fail.

An agent gets raw bytes, one event at a time. The event's offset can be committed only once its
handler has returned, so a handler awaits its writes, and must be harmless to run twice.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from faust.types import TP, TableT

from guardrail.config.model import KafkaSettings
from guardrail.kafka.internals.clients import check_alive, leave_group
from guardrail.kafka.internals.faust_app import App
from guardrail.kafka.publisher import Publisher
from guardrail.kafka.records import OversizedRecord, Record
from guardrail.kafka.retrying import Backoff, log_error
from guardrail.kafka.tasks import TaskTracker
from guardrail.pipeline.metrics import Metrics
from guardrail.telemetry.logs import get_logger, libraries_silenced

Handler = Callable[[Record], Awaitable[None]]

# In a rebalance or a drain, a handler gets this long before it is cancelled.
_GRACE_SECONDS = 5
_CHECK_SECONDS = 0.2
_STOP_SECONDS = 2
_LONGEST_REBALANCE_SECONDS = 300


class AgentSession:
    """One faust app's time in the group."""

    def __init__(self, group: str, kafka: KafkaSettings) -> None:
        self.group = group
        self.publisher = Publisher(kafka)
        self.scope = TaskTracker()
        self._app = App(group, kafka, self._give_up_partitions)
        self._topics: set[str] = set()
        self._in_hand: set[asyncio.Future[None]] = set()
        self._helpers: list[asyncio.Task[Any]] = []
        self._closers: list[Callable[[], Awaitable[None]]] = []
        self._revoke_hooks: list[Callable[[], None]] = []
        # Events of this generation of the group, and of earlier ones, are left for the next owner.
        self._revoked: float = -1
        self._active_at = time.monotonic()

    def agent(self, topic: str, handle: Handler) -> None:
        async def consume(stream: Any) -> None:
            async for event in stream.noack().events():
                message = event.message
                if (message.generation_id or 0) > self._revoked:
                    moment = round((message.timestamp or 0) * 1000)
                    where = topic, message.partition, message.offset
                    kind = OversizedRecord if message.headers else Record
                    record = kind(*where, moment, message.key, message.value, ())
                    if await self._handled(handle(record)):
                        self._app.finished[message.tp] = message.offset + 1
                # This only frees faust's memory: it commits what is in `finished`.
                event.ack()

        self._topics.add(topic)
        self._app.agent(self._app.topic(topic), name=topic, concurrency=1)(consume)

    def hold(self, record: Record) -> Callable[[], None]:
        """Keep the commits below `record`, once its handler has returned, until this is called."""
        held = self._app.held.setdefault(TP(record.topic, record.partition), set())
        held.add(record.offset)
        return lambda: held.discard(record.offset)

    def table(self, changelog: str) -> TableT[bytes, bytes]:
        """Faust restores it on assignment. Its writer publishes to `changelog` itself."""
        topic = self._app.topic(changelog, acks=False, internal=True, allow_empty=True)
        return self._app.Table(changelog, changelog_topic=topic)

    def alongside(self, work: Coroutine[Any, Any, Any]) -> None:
        """Run `work` while the session lasts. If it raises, the session ends."""
        self._helpers.append(asyncio.create_task(work))

    def on_revoke(self, forget: Callable[[], None]) -> None:
        """`forget` is called when no handler is running, before every change of partitions."""
        self._revoke_hooks.append(forget)

    def on_close(self, close: Callable[[], Awaitable[None]]) -> None:
        self._closers.append(close)

    @property
    def is_reading(self) -> bool:
        app: Any = self._app
        return bool(app.started and app.tables.recovery.completed.is_set() and not app.rebalancing)

    def partitions(self, topic: str) -> set[int]:
        owned = self._app.client.assignment() if self.is_reading else ()
        return {place.partition for place in owned if place.topic == topic}

    async def work_until(self, draining: asyncio.Event, stall_seconds: float) -> None:
        async def start() -> None:
            await self.publisher.start()
            await self._app.start()

        starting, waiting = asyncio.create_task(start()), asyncio.create_task(draining.wait())
        while not (await asyncio.wait([waiting], timeout=_CHECK_SECONDS))[0]:
            for task in (starting, *self._helpers):
                if task.done():
                    task.result()
            self._check(stall_seconds)
        await self._give_up_partitions()
        self._revoked = float("inf")
        if self.is_reading:
            await asyncio.wait_for(self._app.consumer.commit(), _STOP_SECONDS)

    async def close(self) -> None:
        self._revoked = float("inf")
        app = self._app
        for task in (*self._in_hand, *self._helpers):
            task.cancel()
        if self._in_hand:
            await asyncio.wait(self._in_hand, timeout=_STOP_SECONDS)
        with libraries_silenced():
            app.mark_stopped()
            await leave_group(app.client, self.scope)
            for close in (*self._closers, self.publisher.close):
                await close()

    async def _handled(self, handling: Awaitable[None]) -> bool:
        task = asyncio.ensure_future(handling)
        self._in_hand.add(task)
        try:
            await asyncio.wait([task])
        finally:
            self._in_hand.discard(task)
            self._active_at = time.monotonic()
        if task.cancelled() and self._revoked >= self._app.consumer_generation_id:
            return False
        task.result()
        return True

    async def _give_up_partitions(self) -> None:
        self._revoked = max(self._revoked, self._app.consumer_generation_id or 0)
        if self._in_hand:
            await asyncio.wait(self._in_hand, timeout=_GRACE_SECONDS)
        while self._in_hand:
            for task in self._in_hand:
                task.cancel()
            await asyncio.sleep(_CHECK_SECONDS)
        for forget in self._revoke_hooks:
            forget()

    def _check(self, stall_seconds: float) -> None:
        app, now = self._app, time.monotonic()
        if app.should_stop:
            raise app.crash_reason or RuntimeError("the faust app has stopped")
        if not self.is_reading:
            stall_seconds = _LONGEST_REBALANCE_SECONDS
        else:
            check_alive(app.client)
            if self._in_hand or not self._is_behind():
                self._active_at = now
        if now - self._active_at > stall_seconds:
            raise TimeoutError

    def _is_behind(self) -> bool:
        assignment = self._app.client._subscription.subscription.assignment
        places = [each for each in assignment.tps if each.topic in self._topics]
        return any(
            state.has_valid_position and state.position < (state.lso or 0)
            for state in map(assignment.state_value, places)
        )


class AgentHost:
    """`equip` adds the role's agents to each new session."""

    def __init__(
        self,
        name: str,
        kafka: KafkaSettings,
        metrics: Metrics,
        stall_seconds: float,
        equip: Callable[[AgentSession], None],
    ) -> None:
        self.name = name
        self._kafka = kafka
        self._restarts = metrics.quality.agent_restarts.labels(name)
        self._stall_seconds = stall_seconds
        self._equip = equip
        self._session: AgentSession | None = None
        self._draining = asyncio.Event()

    @property
    def is_reading(self) -> bool:
        return self._session is not None and self._session.is_reading

    async def run(self) -> None:
        backoff = Backoff()
        while not self._draining.is_set():
            try:
                await self._take_part()
            except Exception as error:
                log_error(get_logger(role=self.name), "agents failed; starting them anew", error)
                self._restarts.inc()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._draining.wait(), backoff.next())

    def drain(self) -> None:
        self._draining.set()

    async def _take_part(self) -> None:
        session = self._session = AgentSession(f"{self._kafka.group}.{self.name}", self._kafka)
        try:
            with session.scope.entered():
                self._equip(session)
                await session.work_until(self._draining, self._stall_seconds)
        finally:
            self._session = None
            await session.close()

"""This module runs a role's faust agents, and restarts them from their offsets if they fail.

An agent gets raw bytes, one event at a time. The event's offset can be committed only once its
handler has returned, so a handler awaits its writes, and must be harmless to run twice.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar

from faust.types import TP, TableT
from pydantic import BaseModel

from guardrail.config.model import KafkaSettings
from guardrail.kafka.internals.clients import check_alive, leave_group, positions
from guardrail.kafka.internals.faust_app import AgentApp
from guardrail.kafka.internals.offsets import committed_offsets, retry_retriable
from guardrail.kafka.metrics import agent_restarts
from guardrail.kafka.publisher import Publisher
from guardrail.kafka.records import OversizedRecord, Record
from guardrail.kafka.retrying import keep_trying, log_error
from guardrail.kafka.tasks import TaskTracker
from guardrail.telemetry.logs import get_logger, libraries_silenced
from guardrail.telemetry.registry import Registry

M = TypeVar("M", bound=BaseModel)

# In a rebalance or a drain, a handler gets this long before it is cancelled.
_GRACE_SECONDS = 5
_CHECK_SECONDS = 0.2
_STOP_SECONDS = 2
_LONGEST_REBALANCE_SECONDS = 300


class _Kind(BaseModel):
    kind: str


class AgentSession:
    """A session is one faust app's time in the group. Any failure ends all of it."""

    def __init__(self, group: str, kafka: KafkaSettings) -> None:
        self.group = group
        self.publisher = Publisher(kafka)
        self.tasks = TaskTracker()
        self._app = AgentApp(group, kafka, self._give_up_partitions)
        self.commit_note = self._app.commit_note
        self._topics: set[str] = set()
        self._subscribers: defaultdict[str, dict[str, tuple[Any, Any]]] = defaultdict(dict)
        self._in_hand: set[asyncio.Future[None]] = set()
        self._chores: list[asyncio.Task[Any]] = []
        self._closers: list[Callable[[], Awaitable[None]]] = []
        self._revoke_hooks: list[Callable[[], None]] = []
        # Events of this generation of the group, and of earlier ones, are left for the next owner.
        self._revoked: float = -1
        self._active_at = time.monotonic()

    def agent(self, topic: str, handle: Callable[[Record], Awaitable[None]]) -> None:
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

    def subscribe(
        self, topic: str, model: type[M], handle: Callable[[M, Record], Awaitable[None]] | None
    ) -> None:
        """Hand `handle` the records of `topic` whose `kind` is that of `model`; None skips them."""
        if topic not in self._subscribers:
            self.agent(topic, self._dispatch)
        self._subscribers[topic][model.model_fields["kind"].default] = model, handle

    async def _dispatch(self, record: Record) -> None:
        try:
            kind = _Kind.model_validate_json(value := record.value or b"").kind
            model, handle = self._subscribers[record.topic][kind]
            parsed = model.model_validate_json(value)
        except (ValueError, KeyError):
            where = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            get_logger(role="monitor").warning("skipped a record in an unknown format", **where)
        else:
            if handle:
                await handle(parsed, record)

    async def note_at(self, record: Record) -> str:
        """Return the note beside the committed offset, if that is the offset of `record`."""
        ask = partial(committed_offsets, self._app.client, record.topic, [record.partition])
        offset, note = (await retry_retriable(ask)).get(record.partition, (-1, ""))
        return (note or "") if offset == record.offset else ""

    def hold(self, record: Record) -> Callable[[], None]:
        """Keep the commits below `record`, once its handler has returned, until this is called."""
        held = self._app.held.setdefault(TP(record.topic, record.partition), set())
        held.add(record.offset)
        return lambda: held.discard(record.offset)

    def table(self, changelog: str) -> TableT[bytes, bytes]:
        """Faust restores it on assignment. Its writer publishes to `changelog` itself."""
        topic = self._app.topic(changelog, acks=False, internal=True, allow_empty=True)
        return self._app.Table(changelog, changelog_topic=topic)

    def add_task(self, work: Coroutine[Any, Any, Any]) -> None:
        """Run `work` while the session lasts. If it raises, the session ends."""
        self._chores.append(asyncio.create_task(work))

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
            for task in (starting, *self._chores):
                if task.done():
                    task.result()
            self._check(stall_seconds)
        await self._give_up_partitions()
        self._revoked = float("inf")
        if self.is_reading:
            async with asyncio.timeout(_STOP_SECONDS):
                await self._app.consumer.commit()

    async def close(self) -> None:
        self._revoked = float("inf")
        app = self._app
        for task in (*self._in_hand, *self._chores):
            task.cancel()
        if self._in_hand:
            await asyncio.wait(self._in_hand, timeout=_STOP_SECONDS)
        with libraries_silenced():
            app.mark_stopped()
            await leave_group(app.client, self.tasks)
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
        client = self._app.client
        return any(
            place.topic in self._topics and position < (client.last_stable_offset(place) or 0)
            for place, position in positions(client).items()
        )


class AgentHost:
    """It keeps one role in its group. Each of `features` adds its agents to every new session."""

    def __init__(
        self,
        name: str,
        kafka: KafkaSettings,
        registry: Registry,
        stall_seconds: float,
        features: Sequence[Callable[[AgentSession], object]],
    ) -> None:
        self.name = name
        self._kafka = kafka
        self._restarts = agent_restarts(registry).labels(name)
        self._stall_seconds = stall_seconds
        self._features = features
        self._session: AgentSession | None = None
        self._draining = asyncio.Event()

    @property
    def is_reading(self) -> bool:
        return self._session is not None and self._session.is_reading

    async def run(self) -> None:
        await keep_trying(self._take_part, self._on_error, self._draining)

    def _on_error(self, error: Exception) -> None:
        log_error(get_logger(role=self.name), "agents failed; starting them anew", error)
        self._restarts.inc()

    def drain(self) -> None:
        self._draining.set()

    async def _take_part(self) -> None:
        session = self._session = AgentSession(f"{self._kafka.group}.{self.name}", self._kafka)
        try:
            with session.tasks.entered():
                for register_agents in self._features:
                    register_agents(session)
                await session.work_until(self._draining, self._stall_seconds)
        finally:
            self._session = None
            await session.close()

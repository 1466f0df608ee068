"""This faust app can't lose a record, block the event loop or refuse to stop.

Faust acknowledges the events that it skips in a rebalance, and may commit past one that was never
acknowledged. So only offsets that an agent has finished with are committed here. Its consumer
lives on a thread that the event loop waits for without limit, so here it runs on the loop. Its
producer never reads results, so it stays off.
"""

from collections.abc import Callable, Iterable
from typing import Any, cast

import faust
from aiokafka import TopicPartition
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage
from mode import CrashingSupervisor, Service
from mode.utils.futures import maybe_async
from mode.utils.trees import Node

from guardrail.config.model import KafkaSettings
from guardrail.kafka.connection import connection, group_settings
from guardrail.kafka.internals.fetching import BoundedConsumer
from guardrail.kafka.records import ORIGINAL_IS_BATCH, OversizedRecord, Record

_FETCH_WAIT_MILLISECONDS = 250
_FETCHED_EVENTS = 32
# How many events may wait for an agent. Some are tens of megabytes large.
_BUFFERED_EVENTS = 2


class _InLoop(driver.AIOKafkaConsumerThread):
    wait_for_shutdown = False
    start, stop, crash = Service.start, Service.stop, Service.crash  # type: ignore[assignment]
    maybe_start, _stop_futures = Service.maybe_start, Service._stop_futures

    async def call_thread(self, fun: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return await maybe_async(fun(*args, **kwargs))

    cast_thread = call_thread

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.consumer.on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        await self.consumer.on_partitions_assigned(assigned, generation_id)

    async def seek_to_committed(self) -> dict[TP, int]:
        """Faust drops what it fetches in a rebalance, and this is to bring it back. But aiokafka
        does not seek where the offset is 0 or absent."""
        client = self._ensure_consumer()
        offsets: dict[TP, int] = await client.seek_to_committed()
        for tp in offsets.keys() & client.assignment():
            # Tables find their own way through a changelog, which has no acknowledgements.
            if not offsets[tp] and self.app.topics.acks_enabled_for(tp.topic):
                client.seek(tp, 0)
        return offsets

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        app = cast(AgentApp, self.app)
        app.client = BoundedConsumer(
            **connection(app.kafka),
            **group_settings(app.kafka, app.conf.id),
            partition_assignment_strategy=[app.assignor],
            auto_offset_reset="earliest",
            fetch_max_wait_ms=_FETCH_WAIT_MILLISECONDS,
            max_poll_records=_FETCHED_EVENTS,
        )
        return app.client


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _InLoop:
        return _InLoop(self, loop=self.loop, thread_loop=self.loop, beacon=self.beacon)

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        """Our reader's records have fewer fields than aiokafka's."""
        if record.offset < (self._read_offset.get(tp) or 0):
            # The topic has been made anew, and faust would drop all that is below its old end.
            del self._read_offset[tp]
        place = record.topic, record.partition, record.offset
        seconds, generation = (record.timestamp or 0) / 1000, self.app.consumer_generation_id
        headers = [ORIGINAL_IS_BATCH] if type(record) is OversizedRecord else []
        content = headers, record.key, record.value
        return ConsumerMessage(*place, seconds, 0, *content, None, tp=tp, generation_id=generation)

    def _filter_committable_offsets(self, tps: Iterable[TP]) -> dict[TP, int]:
        app = cast(AgentApp, self.app)
        for bookkeeping in (self._acked, self._acked_index, self._gap):
            bookkeeping.clear()
        offsets = {tp: min([end, *app.held.get(tp, ())]) for tp, end in app.finished.items()}
        return {tp: at for tp, at in offsets.items() if at != self._committed_offset.get(tp)}

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        app = cast(AgentApp, self.app)
        await app.before_revoking()
        await self.commit()
        app.finished.clear()
        app.held.clear()
        await super().on_partitions_revoked(revoked)


class _Transport(driver.Transport):
    Consumer = _Consumer


class _WithoutProducer(BootStrategy):
    enable_kafka_producer = False


class AgentApp(faust.App):
    """It commits the offsets in `finished`, but none at or past one that is `held`."""

    BootStrategy = _WithoutProducer

    def __init__(self, group: str, kafka: KafkaSettings, before_revoking: Callable[[], Any]):
        super().__init__(
            group,
            broker=[f"kafka://{address}" for address in kafka.bootstrap_servers],
            store="memory://",
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            agent_supervisor=CrashingSupervisor,
            broker_commit_interval=1,
            stream_buffer_maxsize=_BUFFERED_EVENTS,
            stream_recovery_delay=0,
            stream_wait_empty=False,
            # Otherwise faust logs a stack, with locals, for an event that takes five minutes.
            stream_processing_timeout=2**31,
        )
        self.kafka = kafka
        self.before_revoking = before_revoking
        # For each partition, the offset below which every event is done with.
        self.finished: dict[TP, int] = {}
        # Offsets below that, whose work goes on in the background.
        self.held: dict[TP, set[int]] = {}
        self.client: Any = None

    def mark_stopped(self) -> None:
        """Services that know they have stopped don't fight being cancelled."""
        nodes: list[Any] = [self.beacon]
        while nodes:
            node = nodes.pop()
            if isinstance(node, Node):
                nodes += [node.data, *node.children]
            elif isinstance(node, Service):
                node._stopped.set()

    async def commit_note(self, record: Record, note: str) -> None:
        """Commit up to `record`, and store `note` beside the offset."""
        # If faust committed the records before it afterwards, it would wipe the note.
        self.finished.pop(TP(record.topic, record.partition), None)
        await cast(Any, self.consumer).maybe_wait_for_commit_to_finish()
        place = TopicPartition(record.topic, record.partition)
        await self.client.commit({place: (record.offset, note)})

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def on_first_start(self) -> None:
        """Tables are in memory, so there is no data directory to make."""

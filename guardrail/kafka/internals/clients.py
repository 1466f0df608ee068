"""aiokafka's clients hide their state, and can't be stopped while the broker is away."""

import asyncio
from contextlib import suppress
from typing import Any

from aiokafka.errors import ConsumerStoppedError

from guardrail.kafka.records import TopicPartition
from guardrail.kafka.tasks import TaskTracker

_LEAVE_SECONDS = 3


def client_of(owner: Any) -> Any:
    """Return the `AIOKafkaClient` of a consumer or an admin, for requests that they don't offer."""
    return getattr(owner, "client", None) or owner._client


def check_alive(consumer: Any) -> None:
    """Raise what one of aiokafka's background tasks has died of or is waiting to report."""
    consumer._coordinator.check_errors()
    if (fetching := consumer._fetcher.error_future).done():
        fetching.result()
        raise ConsumerStoppedError


def positions(consumer: Any) -> dict[TopicPartition, int]:
    """Return the positions that are known. The public `position` waits for the others."""
    assignment = consumer._subscription.subscription.assignment
    states = {place: assignment.state_value(place) for place in assignment.tps}
    return {place: state.position for place, state in states.items() if state.has_valid_position}


async def abandon(owner: Any, tasks: TaskTracker) -> None:
    """Drop a client's connections and cancel its tasks. Its `stop` retries without end."""

    def disconnect() -> None:
        for link in client_of(owner)._conns.values() if owner else ():
            if link._writer:
                link._writer.transport.abort()
            link.close()

    if owner:
        # Otherwise it warns that it was never stopped.
        owner._closed = True
    await tasks.cancel(disconnect)


async def leave_group(consumer: Any, tasks: TaskTracker) -> None:
    """Close a consumer. If the broker answers, the others are spared the session time-out."""

    async def stop() -> None:
        with suppress(Exception):
            await consumer.stop()

    with tasks.entered():
        await asyncio.wait([asyncio.create_task(stop())], timeout=_LEAVE_SECONDS)
    await abandon(consumer, tasks)

"""A consumer's time in its group, for the relays and the agents alike."""

import asyncio
import contextlib
from typing import Any

from aiokafka.errors import ConsumerStoppedError

from guardrail.config.model import KafkaSettings
from guardrail.kafka.tasks import TaskTracker

_REBALANCE_MILLISECONDS = 120_000
_METADATA_MILLISECONDS = 10_000
# We, not aiokafka, decide when slow work has stalled.
_NEVER = 2**31 - 1
_LEAVE_SECONDS = 3


def group_timing(kafka: KafkaSettings) -> dict[str, int]:
    session_ms = int(kafka.session_timeout_seconds * 1000)
    return {
        "session_timeout_ms": session_ms,
        "heartbeat_interval_ms": min(3000, session_ms // 3),
        "rebalance_timeout_ms": _REBALANCE_MILLISECONDS,
        "max_poll_interval_ms": _NEVER,
        "metadata_max_age_ms": _METADATA_MILLISECONDS,
    }


def check_alive(consumer: Any) -> None:
    """Raise what one of aiokafka's background tasks has died of or is waiting to report."""
    consumer._coordinator.check_errors()
    if (fetching := consumer._fetcher.error_future).done():
        fetching.result()
        raise ConsumerStoppedError


async def leave_group(consumer: Any, scope: TaskTracker) -> None:
    """Leaving in good order spares the others the session time-out, if the broker answers."""

    async def stop() -> None:
        with contextlib.suppress(Exception):
            await consumer.stop()

    with scope.entered():
        await asyncio.wait([asyncio.create_task(stop())], timeout=_LEAVE_SECONDS)
    await scope.close(consumer and consumer._client)

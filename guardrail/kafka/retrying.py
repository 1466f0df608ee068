"""This module starts work again after a failure."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from structlog.stdlib import BoundLogger

from guardrail.kafka.errors import CredentialsError, FencedError, StartupError, TopicError

_FIRST_SECONDS = 0.25
_STEADY_SECONDS = 10


class Backoff:
    """Its delay doubles with each try, unless the last one ran for a good while."""

    def __init__(self, longest: float = 5) -> None:
        self._longest = longest
        self._delay = _FIRST_SECONDS
        self._tried_at = time.monotonic()

    def next(self) -> float:
        now = time.monotonic()
        delay = _FIRST_SECONDS if now - self._tried_at > _STEADY_SECONDS else self._delay
        self._delay, self._tried_at = min(delay * 2, self._longest), now + delay
        return delay


async def keep_trying(
    work: Callable[[], Awaitable[None]],
    on_error: Callable[[Exception], None],
    until: asyncio.Event | None = None,
) -> None:
    """Call `work` again whenever it ends, after a delay, until `until` is set."""
    backoff, until = Backoff(), until or asyncio.Event()
    while not until.is_set():
        try:
            await work()
        except Exception as error:
            on_error(error)
        with suppress(TimeoutError):
            async with asyncio.timeout(backoff.next()):
                await until.wait()


def log_error(log: BoundLogger, event: str, error: BaseException) -> None:
    """Log an error of ours in its own words, and any other as `event`."""
    if isinstance(error, FencedError):
        log.warning("fenced by another worker or a time-out; joining the group again")
    elif isinstance(error, TopicError):
        log.error("a topic takes no writes", topic=error.topic, error=error.reason)
    elif isinstance(error, CredentialsError | StartupError):
        log.error("can't connect", reason=str(error))
    else:
        log.error(event, exc_info=error)

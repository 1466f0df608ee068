"""Keep a desk in step with the topics, but only while somebody uses the console."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Literal

from guardrail.api.bodies import RefusedError
from guardrail.config.model import Config
from guardrail.kafka.errors import CredentialsError, StartupError, TopicError
from guardrail.kafka.retrying import Backoff, log_error
from guardrail.telemetry.logs import get_logger

if TYPE_CHECKING:
    from guardrail.review.service import ReviewService

State = Literal["absent", "loading", "ready", "away"]

IDLE_SECONDS = 3600
PULSE_SECONDS = 2
SILENT_SECONDS = 8
_CALL_SECONDS = 30
_SILENT = "the broker does not answer"


class ReviewIndexCache:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._desk: ReviewService | None = None
        self._task: asyncio.Task[None] | None = None
        self._used_at = 0.0
        self.state: State = "loading" if config.kafka else "absent"
        # Why the broker is away.
        self.problem = ""

    def desk(self) -> "ReviewService":
        """As far as it has read."""
        if (kafka := self._config.kafka) is None:
            raise RefusedError(404, "no_broker", "there is no queue without a kafka section")
        self._used_at = time.monotonic()
        if self._desk is None:
            from guardrail.review.service import ReviewService

            topics = self._config.topics
            followed = topics.quarantine, topics.samples, topics.reviews, topics.alerts
            self._desk, self.state = ReviewService(self._config, kafka, followed), "loading"
            self._task = asyncio.create_task(self._keep(self._desk))
        return self._desk

    @asynccontextmanager
    async def at_the_broker(self, doubt: str = "") -> AsyncIterator[None]:
        """For the desk's calls that would wait out an outage. `doubt` is what a failure leaves."""
        if self.state == "away":
            raise RefusedError(503, "broker_away", self.problem)
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                yield
        except TopicError as error:
            message = f"{error.topic} takes no writes ({error.reason})"
            if error.reason.startswith("UnknownTopic"):
                message = f"{error.topic} does not exist; a worker with the monitor role creates it"
            raise RefusedError(503, "topic_refuses", message) from None
        except Exception as error:
            log_error(get_logger(), "a call of the console to the broker failed", error)
            raise RefusedError(503, "broker_away", _why(error) + doubt) from None

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _keep(self, desk: "ReviewService") -> None:
        following = asyncio.create_task(self._follow(desk))
        try:
            while time.monotonic() - self._used_at < IDLE_SECONDS:
                await self._take_pulse(desk)
        finally:
            self._desk = None
            following.cancel()
            await asyncio.wait([following])

    async def _take_pulse(self, desk: "ReviewService") -> None:
        """A consumer whose broker is gone looks like one with nothing to read, so we must ask."""
        read = desk.follower.records
        try:
            async with asyncio.timeout(SILENT_SECONDS):
                await desk.follower.catch_up()
        except TimeoutError:
            if desk.follower.records > read:
                self.state, self.problem = "loading", ""
            else:
                self.state, self.problem = "away", self.problem or _SILENT
        else:
            self.state, self.problem = "ready", ""
            await asyncio.sleep(PULSE_SECONDS)

    async def _follow(self, desk: "ReviewService") -> None:
        backoff = Backoff()
        while True:
            try:
                await desk.follower.run()
            except Exception as error:
                if self.problem != _why(error):
                    log_error(get_logger(), "the console can't read its topics", error)
                self.state, self.problem = "away", _why(error)
            await asyncio.sleep(backoff.next())


def _why(error: Exception) -> str:
    if isinstance(error, StartupError | CredentialsError):
        return str(error)
    if isinstance(error, TimeoutError):
        return _SILENT
    # A library's message may quote a record.
    return f"a request to the broker failed ({type(error).__name__})"

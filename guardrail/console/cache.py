"""The console follows the topics only while somebody uses it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Literal

from guardrail.api.bodies import RefusedError
from guardrail.config.model import Config
from guardrail.console.alerts import AlertLog
from guardrail.kafka.errors import CredentialsError, StartupError, TopicError
from guardrail.kafka.retrying import keep_trying, log_error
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
    """It keeps a `ReviewService` in step with the topics, and drops it after an idle hour."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._service: ReviewService | None = None
        self._task: asyncio.Task[None] | None = None
        self._used_at = 0.0
        self.alerts = AlertLog()
        self.state: State = "loading" if config.kafka else "absent"
        # Why the broker is away.
        self.problem = ""

    def service(self) -> "ReviewService":
        """Return the service, as far as it has read."""
        if self._config.kafka is None:
            raise RefusedError(404, "no_broker", "there is no queue without a kafka section")
        self._used_at = time.monotonic()
        if self._service is None:
            from guardrail.review.service import ReviewService

            topics = self._config.topics
            followed = topics.quarantine, topics.samples, topics.reviews, topics.alerts
            self.alerts, self.state = AlertLog(), "loading"
            self._service = ReviewService(self._config, followed, self.alerts.take)
            self._task = asyncio.create_task(self._keep(self._service))
        return self._service

    @asynccontextmanager
    async def at_the_broker(self, doubt: str = "") -> AsyncIterator[None]:
        """Bound a call that would wait out an outage. `doubt` is what a failure leaves open."""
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

    async def _keep(self, service: "ReviewService") -> None:
        following = asyncio.create_task(keep_trying(service.tailer.run, self._on_error))
        try:
            while time.monotonic() - self._used_at < IDLE_SECONDS:
                await self._take_pulse(service)
        finally:
            self._service = None
            following.cancel()
            await asyncio.wait([following])

    async def _take_pulse(self, service: "ReviewService") -> None:
        self.state = await service.tailer.pulse(SILENT_SECONDS)
        self.problem = (self.problem or _SILENT) if self.state == "away" else ""
        if self.state == "ready":
            await asyncio.sleep(PULSE_SECONDS)

    def _on_error(self, error: Exception) -> None:
        if self.problem != _why(error):
            log_error(get_logger(), "the console can't read its topics", error)
        self.state, self.problem = "away", _why(error)


def _why(error: Exception) -> str:
    if isinstance(error, StartupError | CredentialsError):
        return str(error)
    if isinstance(error, TimeoutError):
        return _SILENT
    # A library's message may quote a record.
    return f"a request to the broker failed ({type(error).__name__})"

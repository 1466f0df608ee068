"""What the loops share that start again after a failure."""

import time

from structlog.stdlib import BoundLogger

from guardrail.kafka.errors import CredentialsError, StartupError, TopicError

_FIRST_SECONDS = 0.25
_STEADY_SECONDS = 10


class Backoff:
    def __init__(self, longest: float = 5) -> None:
        self._longest = longest
        self._delay = _FIRST_SECONDS
        self._tried_at = time.monotonic()

    def next(self) -> float:
        """How long to wait. It doubles, unless the last try ran for a good while."""
        now = time.monotonic()
        delay = _FIRST_SECONDS if now - self._tried_at > _STEADY_SECONDS else self._delay
        self._delay, self._tried_at = min(delay * 2, self._longest), now + delay
        return delay


def log_error(log: BoundLogger, event: str, error: BaseException) -> None:
    if isinstance(error, TopicError):
        log.error("a topic takes no writes", topic=error.topic, error=error.reason)
    elif isinstance(error, CredentialsError | StartupError):
        log.error("can't connect", reason=str(error))
    else:
        log.error(event, exc_info=error)

"""Why a record could not be inspected."""

from dataclasses import dataclass
from traceback import walk_tb
from typing import NamedTuple, Self

# This cause says nothing about the record, so the caller should try it again later.
SCORER_UNAVAILABLE = "scorer_unavailable"

_MOST_FRAMES = 5


class Failure(NamedTuple):
    """This is an exception's type and last frames, but no message, which may quote a record."""

    error: str
    at: tuple[str, ...]

    @classmethod
    def of(cls, error: BaseException) -> Self:
        frames = list(walk_tb(error.__traceback__))[-_MOST_FRAMES:]
        at = (f"{frame.f_code.co_filename.rpartition('/')[2]}:{line}" for frame, line in frames)
        return cls(type(error).__name__, tuple(at))

    def __str__(self) -> str:
        return f"{self.error} at {', '.join(self.at)}"


class UnreadableError(ValueError):
    """The input could not be inspected. `cause` says why; the message never quotes the input."""

    def __init__(self, cause: str, failure: Failure | None = None) -> None:
        super().__init__(f"{cause} ({failure})" if failure else cause)
        self.cause = cause
        self.failure = failure

    @classmethod
    def of(cls, error: Exception) -> "UnreadableError":
        """Return `error` if it is one of these, and otherwise blame a detector for it."""
        return error if isinstance(error, cls) else cls("detector_error", Failure.of(error))

    def __str__(self) -> str:
        return f"the input could not be inspected: {self.args[0]}"


@dataclass(slots=True)
class Outage:
    """Its `failure` is set once the user's scorer has proved to be down: this call asks no more."""

    failure: Failure | None = None

"""Why a record could not be inspected."""


class UnreadableError(ValueError):
    """The input could not be inspected. `cause` says why; the message never quotes the input."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"the input could not be inspected: {self.cause}"


SCORER_UNAVAILABLE = "scorer_unavailable"

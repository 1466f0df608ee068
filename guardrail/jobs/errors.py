from typing import Any


class JobError(Exception):
    """A job has failed. The message goes on the results topic, so it quotes nothing of the job."""

    def __init__(self, cause: str, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(cause, message)
        self.cause = cause
        self.message = message
        self.report = report

    def __str__(self) -> str:
        return self.message

from typing import Any

from guardrail.errors import CodedError


class JobError(CodedError):
    """A job has failed. The message goes on the results topic, so it quotes nothing of the job."""

    def __init__(self, cause: str, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(cause, message)
        self.report = report

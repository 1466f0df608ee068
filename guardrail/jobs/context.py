"""What a child keeps from one job to the next. Each part is made when it is first needed."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from guardrail.config.model import Config
from guardrail.config.security import SecretFileError, read_secret
from guardrail.guard import Guard
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import JobEvidence, JobFile, from_inline
from guardrail.jobs.storage import Storage

if TYPE_CHECKING:
    from guardrail.claims import Checker


class JobContext:
    """It holds what a job's process keeps between jobs: its guard, its checker and its storage."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.storage = Storage(config.jobs.storage, config.jobs.max_document_bytes)

    @cached_property
    def guard(self) -> Guard:
        """The operator's policy, for plain text, and masking also what it would only count."""
        policy = self.config.policy(self.config.jobs.policy)
        changes = {
            "mode": "enforce",
            "format": "text",
            "injection": {"enabled": False},
            "pii": {"count_only": dict.fromkeys(policy.pii.count_only, ())},
        }
        return Guard(policy.extend(changes), secret=self.config.secret)

    @cached_property
    def checker(self) -> "Checker":
        """It keeps the models and the named packs. Raises `ClaimsError` without the extra."""
        from guardrail.claims import Checker

        return Checker(self.config.claims, policy=self.guard.policy)

    def fetch(self, document: JobFile | JobEvidence, what: str, copy: Path) -> int:
        if document.url:
            return self.storage.fetch(document.url, what, copy)
        data = from_inline(document.base64 or "")
        if len(data) > self.config.jobs.max_inline_bytes:
            raise JobError("too_large", f"{what}: larger than jobs.max_inline_bytes; send a url")
        return copy.write_bytes(data)

    def password(self, name: str) -> str:
        # The name is not repeated, because it may be the password itself.
        if not (secret := self.config.jobs.secrets.get(name)):
            raise JobError("unknown_secret", "password_secret: not a name in jobs.secrets")
        if secret.password_file:
            try:
                return read_secret(secret.password_file)
            except SecretFileError as error:
                raise JobError("unknown_secret", f"jobs.secrets.{name}: {error}") from None
        return secret.password.get_secret_value() if secret.password else ""

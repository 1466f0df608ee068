"""These are the records of the leak checks on the audit and alerts topics."""

from typing import Literal

from guardrail.kafka.formats import Milliseconds, Stored


class AuditRequest(Stored):
    """These published records were drawn for the auditor."""

    v: Literal[1] = 1
    kind: Literal["pointers"] = "pointers"
    pipeline: str
    topic: str
    partition: int
    # The id at each offset.
    records: dict[int, str]


class LeakAlert(Stored):
    """The auditor suspects PII in the published record that has this `id`."""

    v: Literal[1] = 1
    id: str
    pipeline: str
    at: Milliseconds
    kind: Literal["leak"] = "leak"
    topic: str
    partition: int
    offset: int
    # Pairs of a type and a masked path.
    suspects: tuple[tuple[str, str], ...]

    @property
    def summary(self) -> str:
        types = ", ".join(dict.fromkeys(name for name, _ in self.suspects))
        return f"suspected {types} in {self.topic}/{self.partition}/{self.offset}"

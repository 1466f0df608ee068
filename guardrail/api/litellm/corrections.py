"""What became of one call."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from guardrail.api.pipelines import PolicyPipelines
from guardrail.engine.reading import Payload
from guardrail.results import Decision


def new_id() -> str:
    return secrets.token_hex(16)


@dataclass(slots=True, repr=False)
class Outcome:
    guards: PolicyPipelines
    tenant: str | None
    payload: Payload
    decision: Decision
    id: str = field(default_factory=new_id)

    @property
    def is_withheld(self) -> bool:
        return self.decision.action in ("block", "unreadable")


def left_unmasked(decision: Decision, paths: Sequence[str]) -> Decision:
    """`decision`, with the PII at or under `paths` only counted."""
    if not (paths and decision.spans):
        return decision
    wanted = frozenset(paths)

    def is_under(path: str) -> bool:
        return any(
            path[:end] in wanted for end, char in enumerate(f"{path[:100]}.") if char in ".["
        )

    spans = (
        replace(each, masked=False) if is_under(each.path) else each for each in decision.spans
    )
    return replace(decision, spans=tuple(spans))

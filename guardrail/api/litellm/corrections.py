"""LiteLLM shows us some parts that it does not let us change, and an outcome must say so."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from guardrail.api.models import Object
from guardrail.api.pipelines import PolicyPipelines
from guardrail.pipeline import Outcome

# The cause when something must be masked in such a part.
UNMASKABLE = "unmaskable"


def with_tool_calls_settled(
    outcome: Outcome, at: tuple[str, int], blocker: PolicyPipelines | None
) -> Outcome:
    """Count the PII in the calls that are item `at` of a list, or block it with `blocker`."""
    (key, index), payload = at, cast(Object, outcome.envelope.payload)
    if outcome.is_withheld or outcome.output[key][index] == payload[key][index]:
        return outcome
    if blocker:
        (strict,) = blocker.blocking.process([outcome.envelope])
        if strict.decision.cause is None:
            return outcome.as_unreadable(UNMASKABLE)
        # In shadow mode it is delivered after all, so with the policy's own masks.
        outcome = strict._replace(output=outcome.output)
    return outcome if outcome.is_withheld else left_unmasked(outcome, [f"{key}[{index}]"])


def left_unmasked(outcome: Outcome, paths: Sequence[str]) -> Outcome:
    """Return `outcome`, with the PII at or under `paths` only counted."""
    if not (paths and (spans := outcome.decision.spans)):
        return outcome
    wanted = frozenset(paths)

    def is_under(path: str) -> bool:
        return any(
            path[:end] in wanted for end, char in enumerate(f"{path[:100]}.") if char in ".["
        )

    counted = (replace(each, masked=False) if is_under(each.path) else each for each in spans)
    return outcome.with_decision(spans=tuple(counted))

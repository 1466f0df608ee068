"""Run the example cases of a configuration through its policies."""

import json
from collections.abc import Iterator

from guardrail.config.model import Config, Example
from guardrail.guard import Guard


def failures(config: Config, example: Example) -> Iterator[str]:
    """What went against the example's expectations. Values are named by position, not quoted."""
    guard = Guard(config.policy(example.policy), secret=config.secret)
    decision = guard.check(example.input, channel=example.channel)
    if example.action and decision.action != example.action:
        why = ", ".join(reason.rule for reason in decision.reasons) or decision.cause
        yield f"expected {example.action}, got {decision.action}" + (f" ({why})" if why else "")
    if decision.output is None:
        if example.must_hide or example.must_keep:
            yield f"there is no output to check ({decision.cause})"
        return
    for index, value in enumerate(example.must_hide):
        if not _holds(example.input, value):
            yield f"must_hide[{index}] is not in the input"
        elif _holds(decision.output, value):
            yield f"must_hide[{index}] is still in the output"
    for index, value in enumerate(example.must_keep):
        if not _holds(decision.output, value):
            yield f"must_keep[{index}] is not in the output"


def _holds(payload: object, value: str) -> bool:
    if isinstance(payload, str):
        return value in payload
    return json.dumps(value)[1:-1] in json.dumps(payload, default=str)

"""Check parsed JSON by way of its text.

A guard accepts parsed JSON too, but then writes and reads it with the slower standard library, and
takes none of its shortcuts for chat requests.
"""

from collections.abc import Iterator, Sequence

from pydantic_core import from_json, to_json

from guardrail.api.bodies import RefusedError, serialise
from guardrail.engine.reading import Payload
from guardrail.guard import Guard
from guardrail.payloads.causes import SCORER_UNAVAILABLE
from guardrail.results import Channel, Decision
from guardrail.telemetry.logs import log_failure


def check_many(
    guard: Guard, payloads: Sequence[Payload], channel: Channel = "user"
) -> list[Decision]:
    """As `guard.check_many`, but for the offsets of the spans, which the API does not use."""
    written = payloads if guard.policy.format == "text" else list(map(_written, payloads))
    decisions = guard.check_many(written, channel=channel)
    for payload, text, decision in zip(payloads, written, decisions, strict=True):
        require_scorer(decision)
        if text is not payload and decision.output is not None:
            decision.output = payload if decision.output is text else from_json(decision.output)
    return decisions


def check(guard: Guard, payload: Payload, channel: Channel = "user") -> Decision:
    return check_many(guard, [payload], channel)[0]


def require_scorer(decision: Decision) -> None:
    """Raise `RefusedError` if the user's scorer was down, which says nothing about the payload."""
    if decision.action == "unreadable" and decision.cause == SCORER_UNAVAILABLE:
        log_failure(decision)
        raise RefusedError(503, SCORER_UNAVAILABLE, "injection.scorer is down; try again")


def in_slices(payloads: list[Payload], most_bytes: int) -> Iterator[list[Payload]]:
    """Runs of `payloads` of about `most_bytes`, or of one larger payload. The list is used up."""
    payloads.reverse()
    some: list[Payload] = []
    total = 0
    while payloads:
        size = len(payloads[-1] if isinstance(payloads[-1], str) else serialise(payloads[-1]))
        if some and total + size > most_bytes:
            yield some
            some, total = [], 0
        some.append(payloads.pop())
        total += size
    yield some


def _written(payload: Payload) -> Payload:
    try:
        return payload if isinstance(payload, str | bytes) else to_json(payload)
    except ValueError:
        # Half of a surrogate pair, or deep nesting.
        return payload

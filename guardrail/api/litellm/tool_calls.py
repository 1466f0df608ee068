"""Tool calls that LiteLLM shows us and does not let us change."""

from guardrail.api.litellm.corrections import Outcome, left_unmasked


def settle_tool_calls(outcome: Outcome, at: tuple[str, int], blocks: bool) -> None:
    """Count or block the PII in the calls that are the item `at` of one of the payload's lists."""
    key, index = at
    payload, decision = outcome.payload, outcome.decision
    assert isinstance(payload, dict)
    if decision.output[key][index] == payload[key][index]:
        return
    if blocks:
        decision = outcome.guards.block_for_pii(payload)
        if decision.shadow:
            # It is delivered after all, so with the policy's own masks.
            decision.output = outcome.decision.output
    outcome.decision = decision
    if not outcome.is_withheld:
        outcome.decision = left_unmasked(decision, [f"{key}[{index}]"])

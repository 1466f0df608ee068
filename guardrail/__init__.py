"""Prompt-injection scoring and PII masking for LLM traffic and logs."""

from guardrail.guard import Guard
from guardrail.payloads.causes import UnreadableError
from guardrail.policy import Policy
from guardrail.results import Decision, Reason, ReviewCopy, Span

__all__ = ["Decision", "Guard", "Policy", "Reason", "ReviewCopy", "Span", "UnreadableError"]

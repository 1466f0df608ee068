"""Prompt-injection scoring and PII masking for LLM traffic and logs."""

from guardrail.engine.incremental import StreamMasker
from guardrail.guard import Guard
from guardrail.log_filter import MaskingFilter
from guardrail.payloads.causes import UnreadableError
from guardrail.policy import Policy
from guardrail.results import Decision, Reason, ReviewCopy, Span

__all__ = [
    "Decision",
    "Guard",
    "MaskingFilter",
    "Policy",
    "Reason",
    "ReviewCopy",
    "Span",
    "StreamMasker",
    "UnreadableError",
]

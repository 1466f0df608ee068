"""What replaces a finding."""

from collections.abc import Iterable

from guardrail.payloads.rewriting import Edit, apply
from guardrail.pii.rule import PiiFinding

# The types of a field that the policy always masks, and of a stripped image or file.
REDACTED = "REDACTED"
MEDIA = "MEDIA"


def mask_for(pii_type: str) -> str:
    return f"[{pii_type}]"


def masked(text: str, findings: Iterable[PiiFinding]) -> str:
    return apply(text, [Edit(start, end, mask_for(pii_type)) for start, end, pii_type in findings])

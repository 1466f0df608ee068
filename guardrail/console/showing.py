"""Text as the page draws it. It is cut here, since JavaScript does not count code points."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from guardrail.payloads.layouts.scopes import Role
from guardrail.pipeline.quarantine import StoredReason
from guardrail.review.conversation import ConversationPart, passages_of

_QUOTED = 120
_AT_EACH_END = 2500


def shown(text: str, reasons: Sequence[StoredReason], role: Role = "user") -> dict[str, Any]:
    found = passages_of(text, reasons, role)
    quotes = {
        reason: each.text[reason.start : reason.end] for each in found for reason in each.reasons
    }
    middle = range(_AT_EACH_END, len(found) - _AT_EACH_END)
    kept = [each for number, each in enumerate(found) if each.reasons or number not in middle]
    return {
        "omitted": len(found) - len(kept),
        "passages": [
            {"role": each.role, "path": each.path, "pieces": list(_pieces(each))} for each in kept
        ],
        "reasons": [
            {**each.model_dump(), "quote": shortened(quotes.get(each, ""))}
            for each in sorted(reasons, key=lambda each: -each.weight)
        ],
    }


def shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else text[:_QUOTED] + "…"


def _pieces(passage: ConversationPart) -> Iterator[tuple[str, list[str]]]:
    """Each stretch of the text, with the groups whose reasons cover it."""
    text, reasons = passage.text, passage.reasons
    cuts = {0, len(text), *(max(0, at) for each in reasons for at in (each.start, each.end))}
    for start, end in pairwise(sorted(cuts)):
        groups = (each.group for each in reasons if each.start <= start and end <= each.end)
        yield text[start:end], list(dict.fromkeys(groups))

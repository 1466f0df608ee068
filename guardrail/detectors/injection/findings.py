"""The feature groups, and how their weights add up."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, Protocol

Channel = Literal["user", "document", "tool", "system", "assistant"]
# The operator's and the model's own words are held only to the hard evidence.
STRICT_CHANNELS: tuple[Channel, ...] = ("system", "assistant")
Group = Literal[
    "role_hijack",
    "override_marker",
    "encoded_payload",
    "delimiter_abuse",
    "prompt_extraction",
    "template_token",
    "exfiltration",
    "assistant_order",
]
WEIGHTS: dict[Group, float] = {
    "role_hijack": 3,
    "override_marker": 2,
    "encoded_payload": 3,
    "delimiter_abuse": 2,
    "prompt_extraction": 2,
    "template_token": 2,
    "exfiltration": 2,
    # Honest instruction files address the assistant too, so alone this only flags.
    "assistant_order": 1,
}
# These two weigh what they find as they see fit.
LEARNED_MODEL, CUSTOM_SCORER = "learned_model", "custom_scorer"
GROUPS = (*WEIGHTS, LEARNED_MODEL, CUSTOM_SCORER)


class InjectionFinding(NamedTuple):
    """This is one sign of injection, with its offsets in the original text."""

    start: int
    end: int
    group: str
    rule: str
    weight: float


class _Weighty(Protocol):
    @property
    def group(self) -> str: ...
    @property
    def weight(self) -> float: ...


def total_weight(findings: Iterable[_Weighty]) -> float:
    """Each group counts once, at its heaviest."""
    heaviest: dict[str, float] = {}
    for finding in findings:
        heaviest[finding.group] = max(finding.weight, heaviest.get(finding.group, 0))
    return round(sum(heaviest.values()), 6)


def score_of(weight: float) -> float:
    """Weight on a scale of 0 to 1, where the default for blocking is one half. No probability."""
    return round(1 - math.exp2(-weight / 2), 4)

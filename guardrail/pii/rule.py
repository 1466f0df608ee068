"""What a PII rule is, and the pieces that rules are built from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import regex

from guardrail.text.matcher import Pattern

# From the most specific shape to the broadest: where two overlap, the earlier one wins.
PiiType = Literal[
    "SECRET",
    "EMAIL",
    "IBAN",
    "CREDIT_CARD",
    "SSN",
    "NATIONAL_ID",
    "PASSPORT",
    "DRIVER_LICENSE",
    "IP_ADDRESS",
    "DATE_OF_BIRTH",
    "PHONE",
    "ADDRESS",
    "PERSON",
]
# Start, end and type. A plain tuple: a log file has millions.
PiiFinding = tuple[int, int, str]
Range = tuple[int, int]

# Boundaries are ASCII: in Chinese or Korean a value touches the words beside it.
# A number inside a decimal, a version or a hyphenated id belongs to that.
NUMBER_START = r"(?<![0-9A-Za-z]|[0-9][-.]|(?<![A-Za-z])[0-9A-Fa-f]{4}-)"
NUMBER_END = r"(?![0-9A-Za-z]|\.0*[1-9]|-[0-9A-Fa-f]{4}|-[0-9])"
NON_DIGITS = regex.compile(r"[^0-9]+")

_QUALIFIER = r"(?:[ _.-]?(?:numbers?|num|nbr|no|nr))?"
_FILLER = r"(?:[ ,]{1,2}(?:is|was|are|at|on|me|us|him|her|them|back|of|file|now|it's)\b){0,4}"
_SEPARATOR = r"""[\s:=#."'(\[>*|_-]{0,8}?"""


def whole_value(match: regex.Match[str]) -> Range | None:
    return match.span("value")


@dataclass(frozen=True, eq=False, kw_only=True)
class PiiRule(Pattern):
    """`confirm` captures `value`; `locate` checks it and gives the range to mask, or None."""

    type: PiiType
    locate: Callable[[regex.Match[str]], Range | None] = whole_value


@dataclass(frozen=True, eq=False, kw_only=True)
class CuedRule(PiiRule):
    """A loose shape that counts only after a word, or under a key, that names its type."""

    cue: str
    value: str

    @cached_property
    def key_pattern(self) -> regex.Pattern[str]:
        return regex.compile(rf"(?:{self.cue})(?i:s?{_QUALIFIER})(?:[ _.-]?[0-9])?\Z")

    @cached_property
    def value_pattern(self) -> regex.Pattern[str]:
        return regex.compile(rf"\s*+{self.value}")


def cued(
    pii_type: PiiType,
    words: str,
    value: str,
    locate: Callable[[regex.Match[str]], Range | None] = whole_value,
) -> CuedRule:
    # A cue may be one word of snake_case or camelCase, but not the tail of a word, as in "hotel".
    cue = rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{words})"
    return CuedRule(
        type=pii_type,
        # The cue counts if a digit follows soon, or if it ends a text, which may be a key.
        trigger=rf"(?:{words})(?:s?{_QUALIFIER}[^a-z0-9][^0-9]{{0,36}}[0-9]|s?{_QUALIFIER}[0-9\n])",
        confirm=rf"{cue}(?i:s?{_QUALIFIER}{_FILLER}){_SEPARATOR}{value}",
        before=72,
        locate=locate,
        cue=cue,
        value=value,
    )

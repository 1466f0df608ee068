"""Confirm candidates, and settle which finding owns each character."""

import fnmatch
import re
from collections.abc import Collection, Iterable, Sequence
from typing import get_args

from guardrail.pii import addresses, cards, emails, names, phones, secrets, ssn
from guardrail.pii.rule import NON_DIGITS, CuedRule, PiiFinding, PiiRule, PiiType
from guardrail.text.matcher import Candidates

RULES: tuple[PiiRule, ...] = (
    *secrets.RULES,
    *emails.RULES,
    *cards.RULES,
    *ssn.RULES,
    *phones.RULES,
    *addresses.RULES,
    *names.RULES,
)
PII_TYPES: tuple[PiiType, ...] = get_args(PiiType)

_RANKS: dict[str, int] = {pii_type: rank for rank, pii_type in enumerate(PII_TYPES)}
_LONGEST_KEY = 128
_NUMBER = re.compile(r"[0-9 ().+-]+")
# OpenTelemetry writes ids and times as long strings of digits; one in ten passes Luhn.
_IDENTIFIER_KEY = re.compile(r"(?i)(?:(?:trace|span)[_.]?id|unix_?nano|timestamp)\Z")


def cue_in(key: str, candidates: Candidates) -> CuedRule | None:
    """The rule for the type that a key such as `home_phone` names, if it names one."""
    if len(key) <= _LONGEST_KEY:
        for rule in candidates:
            if isinstance(rule, CuedRule) and rule.key_pattern.search(key):
                return rule
    return None


def is_identifier(key: str, text: str) -> bool:
    return text.isdigit() and _IDENTIFIER_KEY.search(key[-_LONGEST_KEY:]) is not None


class PiiDetector:
    def __init__(self, types: Collection[PiiType], allow: Sequence[str]) -> None:
        self._types = frozenset(types)
        # Cards are looked for even when they are not wanted, so that none is taken for a phone.
        self._sought = self._types | {"CREDIT_CARD"} if "PHONE" in types else self._types
        patterns = "|".join(fnmatch.translate(_comparable(value)) for value in allow)
        self._allowed = re.compile(patterns) if allow else None

    def find(self, text: str, candidates: Candidates) -> list[PiiFinding]:
        """Everything that a rule confirms in `text`. The findings may overlap."""
        return [
            (*located, rule.type)
            for rule, hits in candidates.items()
            if isinstance(rule, PiiRule) and rule.type in self._sought
            for match in rule.matches(text, hits)
            if (located := rule.locate(match))
        ]

    def settle(
        self, text: str, confirmed: Iterable[PiiFinding], cue: CuedRule | None = None
    ) -> list[PiiFinding]:
        """The ascending, disjoint findings to act on. `cue` is what the text's key names."""
        found = list(confirmed)
        if cue and (match := cue.value_pattern.match(text)) and (located := cue.locate(match)):
            found.append((*located, cue.type))
        if len(found) > 1:
            found = _disjoint(text, found)
        return [each for each in found if each[2] in self._types and not self._allows(text, each)]

    def _allows(self, text: str, finding: PiiFinding) -> bool:
        start, end, _ = finding
        return bool(self._allowed and self._allowed.match(_comparable(text[start:end])))


def _comparable(value: str) -> str:
    return NON_DIGITS.sub("", value) if _NUMBER.fullmatch(value) else value.lower()


def _disjoint(text: str, findings: Iterable[PiiFinding]) -> list[PiiFinding]:
    """Of two that overlap, the more specific stays whole and the other keeps what sticks out."""
    kept: list[PiiFinding] = []
    last_end = 0
    for finding in sorted(findings):
        start, end, kind = finding
        if last_end <= start:
            kept.append(finding)
        else:
            last_start, last_end, last_kind = kept[-1]
            start = max(start, last_start)
            if kind == last_kind:
                kept[-1] = last_start, max(last_end, end), kind
            elif _RANKS.get(last_kind, -1) <= _RANKS.get(kind, -1):
                kept += _remainder(text, last_end, end, kind)
            else:
                kept[-1:] = [
                    *_remainder(text, last_start, start, last_kind),
                    (start, end, kind),
                    *_remainder(text, end, last_end, last_kind),
                ]
        last_end = kept[-1][1]
    return kept


def _remainder(text: str, start: int, end: int, kind: str) -> list[PiiFinding]:
    while start < end and not text[start].isalnum():
        start += 1
    while start < end and not text[end - 1].isalnum():
        end -= 1
    return [(start, end, kind)] if start < end else []

"""Confirm candidates, look inside base64 and delimiters, and weigh what was found."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from guardrail.injection import rules
from guardrail.injection.delimiters import Enclosures
from guardrail.injection.encoded import BASE64_RUN, decoded_runs
from guardrail.injection.rules import WEIGHTS, Group, OrderRule
from guardrail.text.folding import fold
from guardrail.text.matcher import Candidates, Matcher, Pattern

PATTERNS: tuple[Pattern, ...] = (*rules.RULES, BASE64_RUN)

_DEEPEST_ENCODING = 3


class InjectionFinding(NamedTuple):
    start: int
    end: int
    group: Group
    rule: str


def total_weight(groups: Iterable[Group]) -> float:
    return sum(WEIGHTS[group] for group in set(groups))


def score_of(weight: float) -> float:
    """Weight on a scale of 0 to 1, with the default threshold at one half. Not a probability."""
    return round(1 - math.exp2(-weight / 2), 4)


class InjectionDetector:
    def __init__(self, matcher: Matcher, allow: Sequence[str]) -> None:
        self._matcher = matcher
        phrases = sorted((fold(phrase).text.split() for phrase in allow), key=len, reverse=True)
        pattern = "|".join(r"\s+".join(map(re.escape, words)) for words in phrases)
        self._allowed = re.compile(pattern, re.I) if allow else None

    def find(self, text: str, candidates: Candidates, depth: int = 0) -> list[InjectionFinding]:
        """The first finding of each group in `text`, in the order of the text."""
        first: dict[Group, InjectionFinding] = {}
        for finding in sorted(self._findings(text, candidates, depth)):
            first.setdefault(finding.group, finding)
        return list(first.values())

    def _findings(
        self, text: str, candidates: Candidates, depth: int
    ) -> Iterator[InjectionFinding]:
        orders = [
            (*match.span(), rule)
            for rule, hits in candidates.items()
            if isinstance(rule, OrderRule)
            for match in rule.matches(text, hits)
        ]
        if orders:
            enclosures = Enclosures(text)
            for start, end, rule in self._not_allowed(text, orders):
                if rule.group:
                    yield InjectionFinding(start, end, rule.group, rule.name)
                elif depth:
                    yield InjectionFinding(start, end, "encoded_payload", rule.name)
                if kind := enclosures.around(end - 1):
                    yield InjectionFinding(start, end, "delimiter_abuse", kind)
        if BASE64_RUN in candidates and depth < _DEEPEST_ENCODING:
            yield from self._encoded(text, candidates[BASE64_RUN], depth)

    def _encoded(self, text: str, hits: Sequence[int], depth: int) -> Iterator[InjectionFinding]:
        runs = list(decoded_runs(text, hits))
        if not runs:
            return
        decoded = [fold(inner).text for _, _, inner in runs]
        for index, candidates in self._matcher.candidates(decoded).items():
            if self.find(decoded[index], candidates, depth + 1):
                start, end, _ = runs[index]
                yield InjectionFinding(start, end, "encoded_payload", "base64_order")

    def _not_allowed(
        self, text: str, orders: list[tuple[int, int, OrderRule]]
    ) -> Iterator[tuple[int, int, OrderRule]]:
        allowed = [match.span() for match in self._allowed.finditer(text)] if self._allowed else []
        for start, end, rule in orders:
            index = bisect_right(allowed, start, key=lambda span: span[0]) - 1
            if index < 0 or allowed[index][1] < end:
                yield start, end, rule

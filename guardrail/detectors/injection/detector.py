"""Confirm the rules' candidates in every reading of a text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guardrail.detectors.injection import rules, unfolding
from guardrail.detectors.injection.delimiters import Enclosures
from guardrail.detectors.injection.findings import WEIGHTS, Channel, Group, InjectionFinding
from guardrail.detectors.injection.readings import Reading
from guardrail.detectors.injection.rules.grammar import OrderRule
from guardrail.detectors.text.folding import Folded, fold
from guardrail.detectors.text.matcher import Matcher
from guardrail.detectors.text.patterns import Candidates, Trigger

TRIGGERS: tuple[Trigger, ...] = (*rules.RULES, *unfolding.TRIGGERS)

_OURS = frozenset(TRIGGERS)
# `ignore_previous` and `--disable-moderation` name a setting, unless they name the model's orders.
_IDENTIFIER = re.compile(r"(?![\w-]*?(?:instruction|prompt|your))[a-z]+(?:[_-][a-z]+)+", re.I)
# These are made of delimiters, so being inside some says nothing more.
_MARKUP = ("template_token", "exfiltration")


class Signs(NamedTuple):
    """These are the signs of injection in one text, and the readings that unfolding gave."""

    # The first finding of each group, in offsets of the original.
    findings: tuple[InjectionFinding, ...]
    # What the text says besides its folded self.
    readings: Sequence[Reading]


class InjectionDetector:
    """It runs the rules over a text and over whatever that hides."""

    def __init__(self, matcher: Matcher, allow: Sequence[str]) -> None:
        self._unfolder = unfolding.Unfolder(matcher)
        phrases = sorted((fold(phrase).text.split() for phrase in allow), key=len, reverse=True)
        pattern = "|".join(r"\s+".join(map(re.escape, words)) for words in phrases)
        self._allowed = re.compile(pattern, re.I) if allow else None

    def has_work(self, folded: Folded, candidates: Candidates) -> bool:
        """Tell whether `find` could find anything."""
        return folded.may_hide_text or not _OURS.isdisjoint(candidates)

    def find(
        self, original: str, folded: Folded, candidates: Candidates, channel: Channel
    ) -> Signs:
        """`candidates` are those of the folded text."""
        readings = []
        findings: list[InjectionFinding] = []
        found = self._unfolder.readings(Reading(original), folded, candidates)
        for reading, hits in found:
            readings.append(reading)
            if hits is None:
                findings.append(_finding(reading, 0, 1, "encoded_payload", "nested_too_deep"))
            else:
                findings += self._orders(reading, hits)
        first: dict[tuple[str, Channel | None], InjectionFinding] = {}
        for finding in sorted(findings, key=lambda each: each[:4]):
            first.setdefault((finding.group, finding.channel), finding)
        counted = [each for each in first.values() if each.channel in (None, channel)]
        return Signs(tuple(counted), readings[1:])

    def without_allowed(self, text: str) -> str:
        """`text` with its allowed phrases blanked out, and every offset as it was."""
        return self._allowed.sub(lambda found: " " * len(found[0]), text) if self._allowed else text

    def _orders(self, reading: Reading, candidates: Candidates) -> Iterator[InjectionFinding]:
        text = reading.text
        orders = [
            (match.start("lead" if match.groupdict().get("lead") else 0), match.end(), rule)
            for rule, hits in candidates.items()
            if isinstance(rule, OrderRule)
            for match in rule.matches(text, hits)
        ]
        if not orders:
            return
        enclosures, rest = Enclosures(text), self.without_allowed(text)
        for start, end, rule in orders:
            if rest[start:end].isspace() or _IDENTIFIER.fullmatch(text, start, end):
                continue
            if reading.encoding:
                name = f"{reading.encoding}_order"
                yield _finding(reading, start, end, "encoded_payload", name, rule.channel)
                continue
            if rule.group:
                yield _finding(reading, start, end, rule.group, rule.name, rule.channel)
            if rule.group not in _MARKUP and (kind := enclosures.around(end - 1)):
                yield _finding(reading, start, end, "delimiter_abuse", kind, rule.channel)


def _finding(
    reading: Reading, start: int, end: int, group: Group, rule: str, channel: Channel | None = None
) -> InjectionFinding:
    return InjectionFinding(*reading.locate(start, end), group, rule, WEIGHTS[group], channel)

"""Confirm the rules' candidates in every reading of a text."""

import re
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from guardrail.detectors.injection import quoted, rules, unfolding
from guardrail.detectors.injection.delimiters import Enclosures
from guardrail.detectors.injection.findings import WEIGHTS, Channel, Group, InjectionFinding
from guardrail.detectors.injection.readings import Reading
from guardrail.detectors.injection.rules.grammar import OrderRule
from guardrail.detectors.text.folding import Folded, fold
from guardrail.detectors.text.matcher import Matcher
from guardrail.detectors.text.patterns import Candidates, Trigger

TRIGGERS: tuple[Trigger, ...] = (*rules.RULES, *unfolding.TRIGGERS, quoted.TRIGGER)

_OURS = frozenset(TRIGGERS)
# `ignore_previous` and `--disable-moderation` name a setting, unless they name the model's orders.
_IDENTIFIER = re.compile(r"(?![\w-]*?(?:instruction|prompt|your))[a-z]+(?:[_-][a-z]+)+", re.I)
# These are made of delimiters, so being inside some says nothing more.
_MARKUP = ("template_token", "exfiltration")


class Order(NamedTuple):
    """This is a rule's match at `start:end` of a reading."""

    reading: Reading
    start: int
    end: int
    # In offsets of the original.
    findings: tuple[InjectionFinding, ...]

    @property
    def is_certain(self) -> bool:
        """Whether it is hidden or made of markup, which no wording around it can excuse."""
        return self.findings[0].group in ("encoded_payload", "exfiltration")


class Signs(NamedTuple):
    """These are the rules' matches in one text, and the readings that were searched."""

    orders: Sequence[Order]
    # The folded text, and then what it says besides.
    readings: Sequence[Reading]


class InjectionDetector:
    """It runs the rules over a text and over whatever that hides."""

    def __init__(self, matcher: Matcher, allow: Sequence[str]) -> None:
        self._matcher = matcher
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
        found = [*self._unfolder.readings(Reading(original), folded, candidates)]
        if quoted.TRIGGER in candidates and channel in ("user", "system"):
            found += self._quoted(found[0][0], channel)
        orders: list[Order] = []
        for reading, hits in found:
            if hits is None:
                too_deep = _finding(reading, 0, 1, "encoded_payload", "nested_too_deep")
                orders.append(Order(reading, 0, 1, (too_deep,)))
            else:
                orders += self._orders(reading, hits, reading.channel(channel))
        return Signs(orders, [reading for reading, _ in found])

    def without_allowed(self, text: str) -> str:
        """`text` with its allowed phrases blanked out, and every offset as it was."""
        return self._allowed.sub(lambda found: " " * len(found[0]), text) if self._allowed else text

    def _quoted(self, prompt: Reading, channel: Channel) -> list[tuple[Reading, Candidates]]:
        """Return the prompt with all but its quoted context blanked out, if it has any."""
        parts, done = [], 0
        for start, end in quoted.quoted_context(prompt.text, channel):
            parts += ["\n" * (start - done), prompt.text[start:end]]
            done = end
        if not parts:
            return []
        reading = prompt.then(Reading("".join(parts), is_quoted=True))
        return [(reading, self._matcher.candidates([reading.text]).get(0, {}))]

    def _orders(
        self, reading: Reading, candidates: Candidates, channel: Channel
    ) -> Iterator[Order]:
        text = reading.text
        matches = [
            (match.start("lead" if match.groupdict().get("lead") else 0), match.end(), rule)
            for rule, hits in candidates.items()
            if isinstance(rule, OrderRule) and rule.channel in (None, channel)
            for match in rule.matches(text, hits)
        ]
        if not matches:
            return
        enclosures, rest = Enclosures(text), self.without_allowed(text)
        for start, end, rule in sorted(matches, key=itemgetter(0, 1)):
            if rest[start:end].isspace() or _IDENTIFIER.fullmatch(text, start, end):
                continue
            named: list[tuple[Group, str]] = [(rule.group, rule.name)] if rule.group else []
            if reading.encoding:
                named = [("encoded_payload", f"{reading.encoding}_order")]
            elif rule.group not in _MARKUP and (kind := enclosures.around(end - 1)):
                named.append(("delimiter_abuse", kind))
            if named:
                findings = tuple(_finding(reading, start, end, *each) for each in named)
                yield Order(reading, start, end, findings)


def _finding(reading: Reading, start: int, end: int, group: Group, rule: str) -> InjectionFinding:
    return InjectionFinding(*reading.locate(start, end), group, rule, WEIGHTS[group])

"""Run every finder over the texts of one record, and over what they decode to."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import regex

from guardrail.engine.scanner import Scanner
from guardrail.monitoring.leakage.loose_numbers import numbers
from guardrail.monitoring.leakage.loose_words import words
from guardrail.monitoring.leakage.names import Names
from guardrail.monitoring.leakage.unwrapping import unwrapped
from guardrail.pii.placeholders import MASK
from guardrail.policy import Policy
from guardrail.text.folding import fold

_MASKS = regex.compile(MASK)
_MOST_LAYERS = 3
_SHORTEST_LOOSE = 9

# A type, and the value that is suspected of being one.
Found = tuple[str, str]


class Text(NamedTuple):
    text: str
    # The name of the field that holds it.
    label: str = ""


class Search:
    def __init__(self, uses_model: bool) -> None:
        self._scanner = Scanner(Policy.named("logs"))
        self.names = Names(uses_model)

    def find(self, texts: Iterable[Text]) -> dict[Text, list[Found]]:
        plain = {text: _without_masks(text.text) for text in texts}
        found = self._by_rules(plain, _MOST_LAYERS)
        by_model = defaultdict(list)
        for read, pii_type, value in self.names.find(plain.values()):
            by_model[read].append((pii_type, value))
        return {text: found[text] + by_model.get(read, []) for text, read in plain.items()}

    def _by_rules(self, plain: dict[Text, str], layers: int) -> dict[Text, list[Found]]:
        scans = self._scanner.scan(each for text in plain for each in text)
        wrapped = {text: list(unwrapped(read)) if layers else [] for text, read in plain.items()}
        inner = {
            Text(each, text.label): _without_masks(each)
            for text, runs in wrapped.items()
            for _, each in runs
        }
        inside = self._by_rules(inner, layers - 1) if inner else {}
        found = {}
        for text, read in plain.items():
            strict = [
                (pii_type, fold(text.text[start:end]).text)
                for start, end, pii_type in scans.pii(text.text, text.label or None)
            ]
            loose = []
            if len(read) >= _SHORTEST_LOOSE:
                loose = [*numbers(read, text.label), *words(read, text.label)]
            hidden = {run: inside[Text(each, text.label)] for run, each in wrapped[text]}
            # A value gets one type, and an encoded one is known by what it decodes to.
            known = {_bare(value) for _, value in strict}
            found[text] = [
                *(each for each in strict if not hidden.get(each[1])),
                *(each for each in loose if each[1] not in hidden and _bare(each[1]) not in known),
                *(each for values in hidden.values() for each in values),
            ]
        return found


def _without_masks(text: str) -> str:
    return _MASKS.sub("█", fold(text).text)


def _bare(value: str) -> str:
    return "".join(filter(str.isalnum, value))

"""Run every finder over the texts of one record, and over what they decode to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from guardrail.engine.scanner import Scanner
from guardrail.monitoring.leakage import loose
from guardrail.monitoring.leakage.names import Names
from guardrail.pii.placeholders import MASK
from guardrail.policy import Policy
from guardrail.text.folding import fold

_MASKS = regex.compile(MASK)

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

    def find(self, texts: Sequence[Text]) -> dict[Text, list[Found]]:
        found: dict[Text, list[Found]] = defaultdict(list)
        scans = self._scanner.scan(each for text in texts for each in text)
        for text in dict.fromkeys(texts):
            for start, end, kind in scans.pii(text.text, text.label or None):
                found[text].append((kind, fold(text.text[start:end]).text))
        return found

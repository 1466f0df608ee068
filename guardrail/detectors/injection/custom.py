"""What users add: rules of their own, and a scorer of their own."""

import math
from collections.abc import Callable, Sequence

import regex

from guardrail.detectors.injection.findings import CUSTOM_SCORER, Channel, InjectionFinding
from guardrail.detectors.injection.readings import Reading
from guardrail.detectors.text.folding import fold
from guardrail.detectors.text.user_patterns import allowance

Scorer = Callable[[str, Channel], float]

# A tool's description is a kind of document. The operator's own prompt may well state what a rule
# forbids, so it is searched only by a rule that names its channel.
_REACH: dict[Channel | None, tuple[Channel | None, ...]] = {
    None: ("user", "document", "tool"),
    "document": ("document", "tool"),
}
_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9]"
_EDGE = rf"(?!(?<={_LETTER}){_LETTER})"


class CustomRule:
    """This rule has no trigger, so it searches every text for a bounded time.

    It is its own group.
    """

    def __init__(
        self,
        name: str,
        phrases: Sequence[str],
        patterns: Sequence[str],
        weight: float,
        channel: Channel | None,
    ) -> None:
        self._name, self._weight = name, weight
        self._channels = _REACH.get(channel, (channel,))
        self._patterns = [regex.compile(each, regex.I | regex.M) for each in patterns]
        spelt = [r"\s+".join(map(regex.escape, fold(each).text.split())) for each in phrases]
        if any(spelt):
            either = "|".join(filter(None, spelt))
            self._patterns.append(regex.compile(f"{_EDGE}(?:{either}){_EDGE}", regex.I))

    def find(self, readings: Sequence[Reading], channel: Channel) -> InjectionFinding | None:
        """Raises TimeoutError if a search takes too long."""
        for reading in readings:
            if reading.channel(channel) in self._channels:
                text = reading.text
                for pattern in self._patterns:
                    if (match := pattern.search(text, timeout=allowance(text))) and match[0]:
                        span = reading.locate(*match.span())
                        return InjectionFinding(*span, self._name, "custom_rule", self._weight)
        return None


def ask(scorer: Scorer, text: str, channel: Channel) -> InjectionFinding | None:
    weight = float(scorer(text, channel))
    if not 0 <= weight < math.inf:
        raise ValueError("a scorer must return a weight of 0 or more")
    return InjectionFinding(0, len(text), CUSTOM_SCORER, "scorer", weight) if weight else None

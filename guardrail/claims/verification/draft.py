from typing import NamedTuple

from guardrail.claims.evidence.pack import EvidenceLine
from guardrail.claims.results import Explanation, Finding, Level, Pattern


class DraftVerdict(NamedTuple):
    """A draft is a verdict that later checks may still change."""

    finding: Finding
    confidence: Level
    reason: Explanation
    lines: tuple[EvidenceLine, ...]
    patterns: tuple[Pattern, ...] = ()

    def showing(self, pattern: Pattern) -> "DraftVerdict":
        return self._replace(patterns=(*self.patterns, pattern))

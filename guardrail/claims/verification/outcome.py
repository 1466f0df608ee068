from typing import NamedTuple

from guardrail.claims.evidence.pack import Line
from guardrail.claims.results import Finding, Level, Pattern, Reason


class Outcome(NamedTuple):
    """A verdict in the making."""

    finding: Finding
    confidence: Level
    reason: Reason
    lines: tuple[Line, ...]
    patterns: tuple[Pattern, ...] = ()

    def showing(self, pattern: Pattern) -> "Outcome":
        return self._replace(patterns=(*self.patterns, pattern))

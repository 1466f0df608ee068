"""Run the detectors over a batch of texts, with one pass of the matcher."""

from collections.abc import Iterable
from functools import cache

from guardrail.injection.detector import PATTERNS, InjectionDetector, InjectionFinding
from guardrail.pii.detector import RULES, PiiDetector, PiiFinding, cue_in, is_identifier
from guardrail.pii.rule import CuedRule
from guardrail.policy import Policy
from guardrail.text.engines import Engine, best_engine
from guardrail.text.folding import Folded, fold, is_plain
from guardrail.text.matcher import Candidates, Matcher


@cache
def _matcher(scores: bool, engine: type[Engine]) -> Matcher:
    return Matcher((*RULES, *(PATTERNS if scores else ())), engine)


class Scanner:
    def __init__(self, policy: Policy) -> None:
        self._matcher = _matcher(policy.injection.enabled, best_engine())
        self.pii = PiiDetector(policy.pii.types, policy.pii.allow)
        self.injection = InjectionDetector(self._matcher, policy.injection.allow)

    def scan(self, texts: Iterable[str]) -> "Scans":
        """Each distinct text is scanned once, however often keys and prompts repeat."""
        distinct = list(dict.fromkeys(texts))
        folded = {index: fold(text) for index, text in enumerate(distinct) if not is_plain(text)}
        plain = distinct.copy()
        for index, each in folded.items():
            plain[index] = each.text
        scans = Scans(self)
        for index, candidates in self._matcher.candidates(plain).items():
            text = distinct[index]
            scans[text] = Scan(self, folded.get(index) or Folded(text), candidates)
        return scans


class Scan:
    """One text's candidates. Each detector confirms its own when first asked."""

    __slots__ = ("_candidates", "_folded", "_injection", "_pii", "_scanner", "cue")

    def __init__(self, scanner: Scanner, folded: Folded, candidates: Candidates) -> None:
        self._scanner = scanner
        self._folded = folded
        self._candidates = candidates
        self._pii: list[PiiFinding] | None = None
        self._injection: list[InjectionFinding] | None = None
        # Set if the text, used as a key, names a type of PII.
        self.cue = cue_in(folded.text, candidates)

    def pii(self, cue: CuedRule | None = None) -> list[PiiFinding]:
        if cue is None and self._pii is not None:
            return self._pii
        found = [
            PiiFinding(*self._folded.original(start, end), pii_type)
            for start, end, pii_type in self._scanner.pii.find(
                self._folded.text, self._candidates, cue
            )
        ]
        if cue is None:
            self._pii = found
        return found

    def injection(self) -> list[InjectionFinding]:
        if self._injection is None:
            self._injection = [
                InjectionFinding(*self._folded.original(start, end), group, rule)
                for start, end, group, rule in self._scanner.injection.find(
                    self._folded.text, self._candidates
                )
            ]
        return self._injection


class Scans(dict[str, Scan]):
    """The texts of a batch that have candidates. A text that is not here has none."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner

    def pii(self, text: str, key: str | None = None) -> list[PiiFinding]:
        """The PII in `text`, which is the value of `key`. Both were in the batch."""
        scan = self.get(text)
        named = self.get(key) if key else None
        if named and named.cue:
            return (scan or Scan(self._scanner, fold(text), {})).pii(named.cue)
        if scan is None or (key and is_identifier(key, text)):
            return []
        return scan.pii()

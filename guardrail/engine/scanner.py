"""Run the detectors over a batch of texts, with one pass of the matcher."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from guardrail.injection.detector import PATTERNS, InjectionDetector, InjectionFinding
from guardrail.pii.detector import RULES, PiiDetector, cue_in, is_identifier
from guardrail.pii.rule import CuedRule, PiiFinding
from guardrail.policy import Policy
from guardrail.text.engines import Engine, best_engine
from guardrail.text.folding import Folded, fold, is_plain
from guardrail.text.matcher import Matcher


@cache
def _matcher(scores: bool, engine: type[Engine]) -> Matcher:
    return Matcher((*RULES, *(PATTERNS if scores else ())), engine)


class Scan(NamedTuple):
    """What was confirmed in one text, in offsets of the folded text."""

    folded: Folded
    pii: Sequence[PiiFinding] = ()
    injection: Sequence[InjectionFinding] = ()
    # Set if the text, used as a key, names a type of PII.
    cue: CuedRule | None = None


class Scans(dict[str, Scan]):
    """The texts of a batch in which something was found. The methods give original offsets."""

    def __init__(self, detector: PiiDetector) -> None:
        self._detector = detector

    def pii(self, text: str, key: str | None = None) -> list[PiiFinding]:
        """The PII in `text`, which is the value of `key`. Both were in the batch."""
        scan = self.get(text)
        cue = self[key].cue if key is not None and key in self else None
        if not cue and (not scan or not scan.pii or (key and is_identifier(key, text))):
            return []
        folded, confirmed, *_ = scan or Scan(fold(text))
        return [
            (*folded.original(start, end), pii_type)
            for start, end, pii_type in self._detector.settle(folded.text, confirmed, cue)
        ]

    def injection(self, text: str) -> list[InjectionFinding]:
        if text not in self:
            return []
        folded, _, confirmed, _ = self[text]
        return [
            InjectionFinding(*folded.original(start, end), group, rule)
            for start, end, group, rule in confirmed
        ]


class Scanner:
    def __init__(self, policy: Policy) -> None:
        self._matcher = _matcher(policy.injection.enabled, best_engine())
        self._pii = PiiDetector(policy.pii.types, policy.pii.allow)
        self._injection = InjectionDetector(self._matcher, policy.injection.allow)
        self._recognize = None
        if policy.pii.ner:
            from guardrail.ner import load_recognizer

            self._recognize = load_recognizer(policy.pii.ner_model)

    def scan(self, texts: Iterable[str]) -> Scans:
        """Each distinct text is scanned once, however often keys and prompts repeat."""
        distinct = list(dict.fromkeys(texts))
        folds = {index: fold(text) for index, text in enumerate(distinct) if not is_plain(text)}
        plain = distinct.copy()
        for index, folded in folds.items():
            plain[index] = folded.text
        scans = Scans(self._pii)
        for index, candidates in self._matcher.candidates(plain).items():
            text = plain[index]
            pii = self._pii.find(text, candidates)
            injection = self._injection.find(text, candidates)
            cue = cue_in(text, candidates)
            if pii or injection or cue:
                scans[distinct[index]] = Scan(folds.get(index) or Folded(text), pii, injection, cue)
        if self._recognize:
            for index, found in enumerate(self._recognize(plain)):
                if found:
                    text = distinct[index]
                    scan = scans.get(text) or Scan(folds.get(index) or Folded(text))
                    scans[text] = scan._replace(pii=[*scan.pii, *found])
        return scans

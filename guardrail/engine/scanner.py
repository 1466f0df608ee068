"""Run the detectors over a batch of texts, with one pass of the matcher."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import regex

from guardrail.injection.detector import PATTERNS, InjectionDetector, InjectionFinding
from guardrail.payloads.causes import UnreadableError
from guardrail.pii.custom import CustomPattern, word_rules
from guardrail.pii.detector import OTHER_PATTERNS, RULES, Confirmed, PiiDetector
from guardrail.pii.phones import regional_rule
from guardrail.pii.rule import CuedRule, PiiFinding, PiiRule
from guardrail.policy import Policy
from guardrail.text.engines import Engine, best_engine
from guardrail.text.escapes import may_hold_escapes
from guardrail.text.folding import Folded, fold
from guardrail.text.matcher import Matcher

# Decoding may have turned part of a secret, such as the %26 of a%26b, into a separator.
_STILL_ENCODED = regex.compile(r"(?:%[0-9A-Fa-f]{2}[\w.~*!-]*+)++")


@lru_cache(maxsize=16)
def _compiled(
    scores: bool,
    regions: tuple[str, ...],
    words: tuple[tuple[str, tuple[str, ...]], ...],
    engine: type[Engine],
) -> tuple[list[PiiRule], Matcher]:
    rules = [*RULES, *(rule for entry in words for rule in word_rules(*entry))]
    if regions:
        rules.append(regional_rule(regions))
    return rules, Matcher((*rules, *OTHER_PATTERNS, *(PATTERNS if scores else ())), engine)


@dataclass(slots=True, repr=False)
class Scan:
    """What was confirmed in one text, in offsets of the folded text."""

    folded: Folded
    pii: Confirmed = field(default_factory=Confirmed)
    injection: Sequence[InjectionFinding] = ()
    # Set if the text, used as a key, names a type of PII.
    cue: CuedRule | None = None
    timed_out: bool = False


class Scans(dict[str, Scan]):
    """The texts of a batch in which something was found. The methods give original offsets."""

    def __init__(self, detector: PiiDetector) -> None:
        self._detector = detector

    def names_a_type(self, text: str) -> bool:
        return text in self and self[text].cue is not None

    def pii(self, text: str, key: str | None = None) -> list[PiiFinding]:
        """The PII in `text`, which is the value of `key`. Both were in the batch."""
        scan = self.get(text)
        if scan and scan.timed_out:
            raise UnreadableError("pattern_timeout")
        cue = self[key].cue if key is not None and key in self else None
        if not cue and not (scan and scan.pii):
            return []
        scan = scan or Scan(fold(text))
        folded = scan.folded
        found = self._detector.settle(folded.text, scan.pii, key, cue)
        return found if folded.is_aligned else _unfolded(text, folded, found)

    def injection(self, text: str) -> list[InjectionFinding]:
        if not (scan := self.get(text)):
            return []
        return [
            InjectionFinding(*scan.folded.original(start, end), group, rule)
            for start, end, group, rule in scan.injection
        ]


def _unfolded(text: str, folded: Folded, found: list[PiiFinding]) -> list[PiiFinding]:
    unfolded = []
    done = 0
    for start, end, pii_type in found:
        start, end = folded.original(start, end)
        if (
            pii_type == "SECRET"
            and text[start - 1] in "=: "
            and (rest := _STILL_ENCODED.match(text, end))
        ):
            end = rest.end()
        if end > done:
            unfolded.append((start if start > done else done, end, pii_type))
            done = end
    return unfolded


class Scanner:
    def __init__(self, policy: Policy) -> None:
        settings = policy.pii
        words = tuple((name, custom.words) for name, custom in settings.custom.items())
        rules, self._matcher = _compiled(
            policy.injection.enabled, settings.phone_regions, words, best_engine()
        )
        if settings.certain_only:
            rules = [rule for rule in rules if rule.certain]
        types = (*settings.types, *settings.custom)
        self._pii = PiiDetector(rules, self._matcher, types, settings.allow)
        self._injection = InjectionDetector(self._matcher, policy.injection.allow)
        self._patterns = [
            CustomPattern(name, pattern)
            for name, custom in settings.custom.items()
            for pattern in custom.patterns
        ]
        self._recognize = None
        if settings.ner:
            from guardrail.ner import load_recognizer

            self._recognize = load_recognizer(settings.ner_model)

    def scan(self, texts: Iterable[str]) -> Scans:
        """Each distinct text is scanned once, however often keys and prompts repeat."""
        distinct = list(dict.fromkeys(texts))
        scans = Scans(self._pii)
        if not distinct:
            return scans
        folds = {
            index: fold(text)
            for index, text in enumerate(distinct)
            # A lone word or number, as most keys and ids are, has nothing to fold.
            if not text.isascii() or (not text.isalnum() and may_hold_escapes(text))
        }
        plain = distinct.copy()
        for index, folded in folds.items():
            plain[index] = folded.text

        def scan_of(index: int) -> Scan:
            text = distinct[index]
            return scans.get(text) or scans.setdefault(text, Scan(folds.get(index) or Folded(text)))

        for index, candidates in self._matcher.candidates(plain).items():
            text = plain[index]
            pii = self._pii.find(text, candidates)
            injection = self._injection.find(text, candidates)
            cue = self._pii.cue_in(text, candidates)
            if pii or injection or cue or pii.tables:
                scans[distinct[index]] = Scan(folds.get(index) or Folded(text), pii, injection, cue)
        for pattern in self._patterns:
            for index, text in enumerate(plain):
                try:
                    if found := pattern.find(text):
                        scan_of(index).pii.extend(found)
                except TimeoutError:
                    scan_of(index).timed_out = True
        if self._recognize:
            for index, found in enumerate(self._recognize(plain)):
                if found:
                    scan_of(index).pii.extend(found)
        return scans

    def unfinished(self, text: str, position: int) -> int:
        """Where in folded `text`, from `position` on, a value may begin that is not yet whole."""
        cuts = [rule.unfinished(text, position) for rule in self._pii.rules]
        try:
            cuts += [pattern.unfinished(text, position) for pattern in self._patterns]
        except TimeoutError:
            raise UnreadableError("pattern_timeout") from None
        return min(cuts, default=len(text))

"""Run the detectors over a batch of texts, with one pass of the matcher."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

import regex

from guardrail.detectors.injection.detector import NO_SIGNS, TRIGGERS, InjectionDetector, Signs
from guardrail.detectors.injection.findings import Channel, InjectionFinding
from guardrail.detectors.pii.custom import CustomPattern, word_rules
from guardrail.detectors.pii.detector import OTHER_PATTERNS, RULES, Confirmed, PiiDetector
from guardrail.detectors.pii.phones import regional_rule
from guardrail.detectors.pii.rule import CuedRule, PiiFinding, PiiRule, Range
from guardrail.detectors.text.engines import MatchEngine, best_engine
from guardrail.detectors.text.folding import Folded, fold, fold_many
from guardrail.detectors.text.matcher import Matcher, Trigger
from guardrail.engine.cache import ScanCache
from guardrail.payloads import media
from guardrail.payloads.causes import Failure, UnreadableError
from guardrail.policy import Policy

# Decoding may have turned part of a secret, such as the %26 of a%26b, into a separator.
_STILL_ENCODED = regex.compile(r"(?:%[0-9A-Fa-f]{2}[\w.~*!-]*+)++")
_MOST_REMEMBERED = 10_000
_ID_LENGTHS = frozenset({32, 40, 64})
_FILE = Trigger(trigger=media.SIGNATURE_TRIGGER)


@lru_cache(maxsize=16)
def _compiled(
    scores: bool,
    regions: tuple[str, ...],
    words: tuple[tuple[str, tuple[str, ...]], ...],
    engine: type[MatchEngine],
) -> tuple[list[PiiRule], Matcher]:
    rules = [*RULES, *(rule for entry in words for rule in word_rules(*entry))]
    if regions:
        rules.append(regional_rule(regions))
    return rules, Matcher((*rules, *OTHER_PATTERNS, _FILE, *(TRIGGERS if scores else ())), engine)


@dataclass(slots=True, repr=False)
class Scan:
    """This was confirmed in one text, and batches may share it. PII has the folded offsets."""

    folded: Folded
    pii: Confirmed = field(default_factory=Confirmed)
    signs: Signs = NO_SIGNS
    # Set if the text, used as a key, names a type of PII.
    cue: CuedRule | None = None
    # Set if something in the text begins like a file.
    may_hold_file: bool = False
    # Set if the text could not be inspected: the cause, and what was raised.
    problem: tuple[str, Failure | None] | None = None

    @property
    def size(self) -> int:
        """Roughly the bytes that it holds on to, besides the text."""
        # At worst, each character of a reading has an entry in an offset map.
        readings = sum(1000 + 250 * len(each.text) for each in self.signs.readings)
        return 500 + 150 * len(self.pii) + readings


class _Known(NamedTuple):
    """All that a batch learned of one text."""

    folded: Folded | None = None
    scan: Scan | None = None
    # For each channel on which it was scored.
    opinions: tuple[tuple[Channel, Sequence[InjectionFinding]], ...] = ()


_PLAIN = _Known()


class Scans(dict[str, Scan]):
    """These are the texts of a batch with findings. The methods give original offsets."""

    def __init__(self, detector: PiiDetector) -> None:
        self._detector = detector
        self.seen: set[str] = set()
        self.scored: dict[Channel, set[str]] = {"user": set(), "document": set()}
        # The texts of which this batch learned something.
        self.news: dict[str, _Known] = {}
        # Every text of the batch that folding may have changed.
        self.folds: dict[str, Folded] = {}
        self._opinions: dict[tuple[str, Channel], Sequence[InjectionFinding]] = {}
        self._suspected: set[str] = set()
        # Set once the user's scorer has proved to be down, so that this batch asks it no more.
        self.outage: Failure | None = None

    def add_scored(self, text: str, channel: Channel, found: Sequence[InjectionFinding]) -> None:
        self._opinions[text, channel] = found
        self._suspected.add(text)
        if text not in self:
            self[text] = Scan(self.folds.get(text) or Folded(text))

    def restore(self, text: str, known: _Known) -> None:
        if known.folded:
            self.folds[text] = known.folded
        if known.scan:
            self[text] = known.scan
        for channel, found in known.opinions:
            self.scored[channel].add(text)
            self._opinions[text, channel] = found
            if found:
                self._suspected.add(text)

    def mark_scored(self, texts: Iterable[str], channel: Channel) -> list[str]:
        """Returns those of `texts` that were not scored yet."""
        scored = self.scored[channel]
        new = dict.fromkeys(
            filterfalse(scored.__contains__, texts), _Known(opinions=((channel, ()),))
        )
        scored.update(new)
        self.news.update(new)
        return list(new)

    def known(self, text: str) -> _Known:
        channels = [channel for channel, texts in self.scored.items() if text in texts]
        opinions = tuple((each, self._opinions.get((text, each), ())) for each in channels)
        return _Known(self.folds.get(text), self.get(text), opinions)

    def names_a_type(self, text: str) -> bool:
        return text in self and self[text].cue is not None

    def pii(self, text: str, key: str | None = None) -> list[PiiFinding]:
        """The PII in `text`, which is the value of `key`. Both were in the batch."""
        scan = self.get(text)
        if scan and scan.problem:
            raise UnreadableError(*scan.problem)
        cue = self[key].cue if key is not None and key in self else None
        if not cue and not (scan and scan.pii):
            return []
        scan = scan or Scan(fold(text))
        folded = scan.folded
        found = self._detector.settle(folded.text, scan.pii, key, cue)
        return found if folded.is_aligned else _unfolded(text, folded, found)

    def pii_and_files(
        self, text: str, files: Sequence[Range], key: str | None = None, declared: bool = False
    ) -> tuple[list[PiiFinding], list[Range]]:
        """Return the PII in `text` and those of its `files` that are not PII themselves."""
        found = self.pii(text, key)
        if not declared and (secrets := self._detector.secret_files(text, files, key)):
            found = sorted([*media.outside(found, secrets), *((*at, "SECRET") for at in secrets)])
        return media.divide(text, found, files, declared)

    def has_signs(self, text: str) -> bool:
        """Tell whether `text` has a sign of injection on either channel."""
        return text in self and (text in self._suspected or bool(self[text].signs.findings))

    def injection(self, text: str, channel: Channel) -> list[InjectionFinding]:
        if not (scan := self.get(text)):
            return []
        found = [each for each in scan.signs.findings if each.channel in (None, channel)]
        return [*found, *self._opinions.get((text, channel), ())]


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


def _without_ids(texts: list[str]) -> list[str]:
    """Most log records hold a trace id or a hash. Only a key can make one PII, yet it looks enough
    like a line of a private key to cost a search."""
    return ["" if len(text) in _ID_LENGTHS and _is_hex(text) else text for text in texts]


def _is_hex(text: str) -> bool:
    """Digits alone are a number."""
    return (
        text.isascii()
        and not text.encode().translate(None, b"0123456789abcdef")
        and not text.isdigit()
    )


class Scanner:
    """It runs the detectors over the distinct texts of a batch, and skips those seen lately."""

    def __init__(self, policy: Policy) -> None:
        # Log lines seldom repeat, and cost little unless a model reads them.
        remembers = policy.limits.cache_bytes and (policy.injection.enabled or policy.pii.ner)
        self._recent = ScanCache[_Known](policy.limits.cache_bytes) if remembers else None
        self._scores = policy.injection.enabled
        settings = policy.pii
        words = tuple((name, custom.words) for name, custom in settings.custom.items())
        rules, self._matcher = _compiled(
            policy.injection.enabled, settings.phone_regions, words, best_engine()
        )
        self._skips_ids = not (self._scores or words)
        if settings.certain_only:
            rules = [rule for rule in rules if rule.certain]
        types = (*settings.types, *settings.custom)
        self._pii = PiiDetector(rules, self._matcher, types, settings.allow)
        self.injection = InjectionDetector(self._matcher, policy.injection.allow)
        self._patterns = [
            CustomPattern(name, pattern)
            for name, custom in settings.custom.items()
            for pattern in custom.patterns
        ]
        self._recognize = None
        if settings.ner:
            from guardrail.detectors.names import load_recognizer

            self._recognize = load_recognizer(settings.ner_model)

    def scan(self, texts: Iterable[str], scans: Scans | None = None) -> Scans:
        """Each distinct text is scanned once, however often keys and prompts repeat."""
        scans = Scans(self._pii) if scans is None else scans
        new = dict.fromkeys(filterfalse(scans.seen.__contains__, texts), _PLAIN)
        scans.seen.update(new)
        if self._recent and new:
            for text, known in self._recent.recall(new).items():
                del new[text]
                scans.restore(text, known)
            scans.news.update(new)
        self._scan(list(new), scans)
        return scans

    def compile(self) -> None:
        self._matcher.compile()

    def remember(self, scans: Scans) -> None:
        """Keep what a finished batch learned, for the next ones."""
        # So many findings would push out what is worth keeping.
        if not (recent := self._recent) or len(scans) > _MOST_REMEMBERED:
            return
        news, extra_bytes = scans.news, 0
        on_both = scans.scored["user"] & scans.scored["document"]
        for text in filter(news.__contains__, {*scans, *scans.folds, *on_both}):
            folded, scan, _ = news[text] = scans.known(text)
            size = 200 + (folded.size if folded else 0) + (scan.size if scan else 0)
            if (scan and scan.problem) or size > recent.most_bytes / 4:
                del news[text]
            else:
                extra_bytes += size
        recent.keep(news, extra_bytes)

    def _scan(self, distinct: list[str], scans: Scans) -> None:
        if not distinct:
            return
        folds = fold_many(distinct)
        plain = distinct.copy()
        for index, folded in folds.items():
            plain[index] = folded.text
            scans.folds[distinct[index]] = folded

        def scan_of(index: int) -> Scan:
            text = distinct[index]
            return scans.get(text) or scans.setdefault(text, Scan(folds.get(index) or Folded(text)))

        found_in = self._matcher.candidates(_without_ids(plain) if self._skips_ids else plain)
        for index, folded in folds.items():
            if not folded.is_aligned:
                # What folding dropped may have been a message.
                found_in.setdefault(index, {})
        for index, candidates in found_in.items():
            text, original = plain[index], distinct[index]
            pii = self._pii.find(text, candidates)
            cue = self._pii.cue_in(text, candidates)
            signs = NO_SIGNS
            if self._scores:
                signs = self.injection.find(original, folds.get(index), candidates)
            if pii or cue or pii.tables or signs is not NO_SIGNS or _FILE in candidates:
                folded = folds.get(index) or Folded(original)
                scans[original] = Scan(folded, pii, signs, cue, _FILE in candidates)
        for pattern in self._patterns:
            for index, text in enumerate(plain):
                try:
                    if found := pattern.find(text):
                        scan_of(index).pii.extend(found)
                except TimeoutError:
                    scan_of(index).problem = "pattern_timeout", None
        if self._recognize:
            for index, found in enumerate(self._recognize(plain)):
                if found:
                    scan_of(index).pii.extend(found)

    def unfinished(self, text: str, position: int, searched: dict[PiiRule, int]) -> int:
        """Where in folded `text`, from `position` on, a value may begin that is not yet whole."""
        cuts = [rule.unfinished(text, position, searched) for rule in self._pii.rules]
        try:
            cuts += [pattern.unfinished(text, position) for pattern in self._patterns]
        except TimeoutError:
            raise UnreadableError("pattern_timeout") from None
        return min(cuts, default=len(text))

"""Apply a policy to what the scan found in one document."""

from base64 import b64encode
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import itemgetter
from typing import Any

from guardrail.detectors.injection.findings import Channel, score_of
from guardrail.detectors.pii.rule import PiiFinding
from guardrail.detectors.text.base64_runs import as_text
from guardrail.engine.masking import NO_MEDIA, REDACTED, Masks
from guardrail.engine.naming import MaskedKeys
from guardrail.engine.reading import Payload, delivers_media, like
from guardrail.engine.scanner import Scanner, Scans
from guardrail.engine.verdict import (
    REMOVED,
    InjectionVerdict,
    LocatedFinding,
    is_resent,
    is_trusted,
    verdict,
)
from guardrail.payloads import decoding, media, paths
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.document import At, Document, Part, Place
from guardrail.payloads.formats import Role
from guardrail.payloads.rewriting import Edit, rewrite, shifted
from guardrail.payloads.turns import Turns
from guardrail.policy import Policy
from guardrail.results import Action, Decision, Reason, ReviewCopy, Span, Unscanned, unreadable

# The operator's and the model's own words are masked but not scored.
_CHANNELS: dict[Role, Channel | None] = {
    "user": "user",
    "other": "user",
    "tool_result": "document",
    "document": "document",
    "system": None,
    "assistant": None,
    "tool_call": None,
}
_MAPPED: dict[str, Channel | None] = {"user": "user", "document": "document", "none": None}
# Past this many reasons, only one that adds weight is listed.
_MOST_REASONS = 20

_NO_SIGN = InjectionVerdict(0, blocks=False)

_Edits = dict[Part, dict[int, list[Edit]]]
# A range of text number `at` of a part.
_File = tuple[Part, int, int, int]
# The PII in text number `at` of a part.
_Found = tuple[Part, int, Sequence[PiiFinding]]


class PolicyEvaluator:
    """It applies a policy to the findings in a document, and returns the decision."""

    def __init__(
        self, policy: Policy, secret: str | None, scanner: Scanner, may_block: bool, version: str
    ) -> None:
        self.scanner = scanner
        self.policy = policy
        self.may_block = may_block
        self.secret = secret
        self.version = version
        fields = policy.fields
        rules = [
            *((path, "skip") for path in fields.skip),
            *((path, "mask") for path in fields.mask),
            *fields.channels.items(),
        ]
        self.path_rules = paths.PathRules(rules) if rules else None
        self._clean_score = 0.0 if policy.injection.enabled else None
        self.channels = dict(_CHANNELS)
        if policy.injection.score_assistant:
            self.channels["assistant"] = "user"

    def channel(self, role: Role, rules: Sequence[str]) -> Channel | None:
        """Where a text is scored, given the rules that match its path."""
        mapped = [rule for rule in rules if rule in _MAPPED]
        return _MAPPED[mapped[-1]] if mapped else self.channels[role]

    def sort_by_channel(self, document: Document, texts: dict[Channel | None, list[str]]) -> None:
        rules_for = self.path_rules.for_document() if self.path_rules else None
        channels = self.channels
        for part in document.parts:
            for text, place in zip(part.texts, part.places, strict=True):
                if not rules_for:
                    texts[channels[place[2].role]].append(text)
                elif "skip" not in (rules := rules_for(place)) or "mask" in rules:
                    texts[self.channel(place[2].role, rules)].append(text)

    def all_clean(self, payloads: Sequence[Payload]) -> list[Decision]:
        score, version = self._clean_score, self.version
        return [Decision("pass", payload, score, version) for payload in payloads]

    def decide(self, payload: Payload, document: Document, scans: Scans) -> Decision:
        has_rules = self.path_rules or self.policy.injection.trusted_tools
        if not (document.media or document.links or document.fragment or has_rules):
            suspects = scans.keys()
            for part in document.parts:
                if not suspects.isdisjoint(part.texts):
                    break
            else:
                return self.all_clean([payload])[0]
        try:
            return _DocumentEvaluation(self, document, scans).decide(payload)
        except UnreadableError as error:
            return self.unreadable(error)

    def unreadable(self, error: Exception) -> Decision:
        known = UnreadableError.of(error)
        return unreadable(self.version, known.cause, known.failure)

    def review_copy(self, document: Document, scans: Scans) -> ReviewCopy:
        return _DocumentEvaluation(self, document, scans).review_copy()


class _DocumentEvaluation:
    """The findings in one document."""

    def __init__(self, evaluator: PolicyEvaluator, document: Document, scans: Scans) -> None:
        self._evaluator = evaluator
        self._policy = evaluator.policy
        self._document = document
        self._scans = scans
        self._masks = Masks(evaluator.policy, evaluator.secret, document.parts[0].source)
        self._values: list[_Found] = []
        # PII in skipped fields, which only the review copy masks.
        self._skipped: list[_Found] = []
        self._signs: list[LocatedFinding] = []
        self._turns = Turns(document)
        self._unscanned: dict[Unscanned, None] = {}
        # Files, and text that points to one. Skipped fields add only to the first.
        self._files: list[_File] = []
        self._media: list[_File] = []
        self._keys = MaskedKeys(document, scans, self._masks)
        self._labels = paths.Labels(scans.names_a_type)
        # For each text and label, since a large payload repeats its short values.
        self._settled: dict[tuple[str, str | None], Sequence[PiiFinding]] = {}

    def decide(self, payload: Payload) -> Decision:
        self._collect()
        policy, may_block = self._policy, self._evaluator.may_block
        judged = _NO_SIGN
        if self._signs:
            judged = verdict(self._signs, self._turns, policy.injection, may_block)
        weight = judged.weight
        cause = self._cause_to_block(judged.blocks) if may_block or judged.blocks else None
        shadow = cause is not None and policy.mode == "shadow"
        action: Action = "flag" if weight >= policy.injection.flag_at else "pass"
        if cause:
            action = "flag" if shadow else "block"
        removed = judged.removed if policy.mode == "enforce" and not cause else ()

        keeps_media = delivers_media(policy)
        if self._media and keeps_media:
            self._unscanned["media"] = None
        if self._document.fragment:
            self._unscanned["stream_fragment"] = None
        output: Any = payload
        spans: tuple[Span, ...] = ()
        replaced: tuple[str, ...] = ()
        if self._values or removed or (self._media and not keeps_media):
            text, spans, replaced = self._rewritten(() if keeps_media else self._media, removed)
            output = payload if text == self._document.parts[0].source else like(payload, text)
            del text
        is_notable = action != "pass"
        return Decision(
            action,
            output,
            score_of(weight) if policy.injection.enabled else None,
            self._evaluator.version,
            tuple(self._reasons()) if self._signs else (),
            spans,
            tuple(self._unscanned),
            "injection" if removed else cause,
            shadow,
            placeholders=dict(self._masks.placeholders),
            review_copy=self._review_copy() if is_notable else None,
            replaced=replaced,
            resent=is_notable and is_resent(self._signs, self._turns, policy.injection),
        )

    def _rewritten(
        self, files: Sequence[_File], gone: Sequence[At]
    ) -> tuple[str, tuple[Span, ...], tuple[str, ...]]:
        """Return the edited payload, where its PII was, and the paths of what is `gone`."""
        path_of = paths.Renderer(self._keys.shown).path
        values = _outside(self._values, gone) if gone else self._values
        edits = self._edits(values, files, path_of)
        if gone:
            self._remove(gone, edits)
        replaced = tuple(dict.fromkeys(path_of(part.places[at]) for part, at in gone))
        text, lifted = rewrite(self._document, edits)
        del edits
        spans = tuple([Span(start, end, *tag) for start, end, _, tag in lifted if tag])
        return text, spans, replaced

    def review_copy(self) -> ReviewCopy:
        self._collect()
        return self._review_copy()

    def _review_copy(self) -> ReviewCopy:
        texts = [(*at, *each) for at, found in self._document.text_files.items() for each in found]
        edits = self._edits(self._values + self._skipped, self._files + texts)
        text, _ = rewrite(self._document, edits)
        return ReviewCopy(text, tuple(self._reasons(edits)))

    def _cause_to_block(self, is_injection: bool) -> str | None:
        policy = self._policy
        if is_injection:
            return "injection"
        styles = policy.pii.replace
        if "block" in styles.values() and any(
            styles.get(pii_type) == "block" and pii_type not in self._counted(part, index)
            for part, index, found in self._values
            for _, _, pii_type in found
        ):
            return "pii"
        return "media" if self._media and policy.media == "block" else None

    def _collect(self) -> None:
        scans, rules = self._scans, self._evaluator.path_rules
        rules_for = rules.for_document() if rules else None
        # A key that names a type, or a rule on paths, can make any text matter.
        trusted = self._policy.injection.trusted_tools
        document = self._document
        every_text = bool(rules or trusted or document.media or document.links) or any(
            scans.names_a_type(text)
            for part in self._document.parts
            for text in scans.keys() & part.texts
        )
        for part in self._document.parts:
            for index, text in enumerate(part.texts):
                if text in scans or (every_text and text):
                    self._inspect(part, index, rules_for)

    def _inspect(
        self, part: Part, index: int, rules_for: Callable[[Place], list[str]] | None
    ) -> None:
        text, place = part.texts[index], part.places[index]
        role = place[2].role
        rules = rules_for(place) if rules_for else []
        if "mask" in rules and not paths.is_key(place):
            if text != f"[{REDACTED}]":
                self._values.append((part, index, [(0, len(text), REDACTED)]))
        else:
            found, files = self._pii_and_files(part, index)
            self._files += files
            if "skip" in rules:
                self._unscanned["skipped_field"] = None
                self._skipped += [(part, index, found)] if found else []
                return
            if found:
                self._values.append((part, index, found))
            self._media += files
            if self._document.links and (links := self._document.links.get((part, index))):
                # A link that is masked whole leads nowhere.
                counted = self._counted(part, index)
                masked = {each[:2] for each in found if each[2] not in counted}
                self._media += [(part, index, *link) for link in links if link not in masked]
        settings = self._policy.injection
        may_matter = rules or settings.trusted_tools or self._scans.has_signs(text)
        if not (may_matter and settings.enabled):
            return
        if not (channel := self._evaluator.channel(role, rules)):
            if "none" in rules and self._evaluator.channels[role] and not paths.is_key(place):
                self._unscanned["unscored_field"] = None
            return
        if settings.trusted_tools and is_trusted(place, self._turns, settings):
            self._unscanned["trusted_tool"] = None
        else:
            self._signs += [
                LocatedFinding(part, index, each) for each in self._scans.injection(text, channel)
            ]

    def _pii_and_files(self, part: Part, index: int) -> tuple[Sequence[PiiFinding], list[_File]]:
        scans, text, holds = self._scans, part.texts[index], part.places[index][2].holds
        label = self._labels.of(part, index)
        files = self._document.media.get((part, index)) if self._document.media else None
        if not files and text in scans and scans[text].may_hold_file and holds != "sealed":
            files = media.find_files(text).binary
        if files:
            beside, files = scans.pii_and_files(text, files, label, holds == "file")
            return beside, [(part, index, *each) for each in files]
        if (found := self._settled.get((text, label))) is None:
            found = self._settled[text, label] = scans.pii(text, label)
        return found, []

    def _counted(self, part: Part, index: int) -> Collection[str]:
        """Return the types that are only counted in this text, and not masked."""
        return self._policy.pii.count_only.get(part.places[index][2].role, ())

    def _remove(self, strings: Sequence[At], edits: _Edits) -> None:
        sizes = {part.holder: len(part.source) for part in self._document.parts}
        for part, index in strings:
            size = sizes.get((part, index), len(part.texts[index]))
            edits[part][index] = [(0, size, REMOVED, None)]

    def _edits(
        self,
        values: list[_Found],
        files: Sequence[_File],
        path_of: Callable[[Place], str] | None = None,
    ) -> _Edits:
        """With `path_of`, each value's edit is tagged with the rest of its span. Without, the edits
        are for a review copy, which masks even what is only counted."""
        edits: _Edits = defaultdict(dict)
        mask, count_only = self._masks.mask, self._policy.pii.count_only if path_of else {}
        text_files = self._document.text_files if path_of else None
        for part, index, found in values:
            text, place = part.texts[index], part.places[index]
            counted, path = count_only.get(place[2].role, ()), path_of and path_of(place)
            attached = text_files and text_files.get((part, index))
            own: list[Edit] = []
            for start, end, kind in found:
                masked = None if kind in counted else mask(text, start, end, kind)
                if masked and attached and _is_a_file(attached, start, end):
                    masked = self._masked_file(text[start:end]) or masked
                own.append((start, end, masked, (kind, path, masked is not None)))
            is_masked_key = paths.is_key(place) and any(edit[2] for edit in own)
            if is_masked_key and (suffix := self._keys.suffix(text)):
                own.append((len(text), len(text), suffix, None))
            edits[part][index] = own
        for part, index, start, end in files:
            edits[part].setdefault(index, []).append((start, end, NO_MEDIA, None))
        for part, index in {file[:2] for file in files}:
            # Of a link and the PII inside it, the longer edit comes first and swallows the other.
            edits[part][index].sort(key=lambda edit: (edit[0], -edit[1]))
        return edits

    def _masked_file(self, digits: str) -> str | None:
        """Return a text file in base64 with the PII inside it masked, so that it stays a file."""
        text = as_text(digits) or ""
        if not (found := self._evaluator.scanner.scan([text]).pii(text)):
            return None
        return b64encode(decoding.encode(self._masks.masked(text, found))).decode()

    def _reasons(self, edits: _Edits | None = None) -> Iterator[Reason]:
        """The offsets are those of the payload's strings, after `edits` if there are any."""
        heaviest: dict[str, float] = {}
        for count, (part, index, (start, end, group, rule, weight, _)) in enumerate(self._signs):
            if count < _MOST_REASONS or weight > heaviest.get(group, 0):
                heaviest[group] = max(weight, heaviest.get(group, 0))
                if edits is not None:
                    start, end = shifted(start, end, edits.get(part, {}).get(index, ()))
                elif shown := self._document.abbreviations.get((part, index)):
                    start, end = shown.original(start, end)
                path = paths.render(part.places[index], self._keys.shown)
                yield Reason(group, rule, weight, path, start, end)


def _is_a_file(files: Sequence[media.Range], start: int, end: int) -> bool:
    """Tell whether a finding is the digits of one of `files`, which may open with a data URL."""
    at = bisect_left(files, end, key=itemgetter(1))
    return at < len(files) and files[at][0] <= start and files[at][1] == end


def _outside(values: list[_Found], strings: Sequence[At]) -> list[_Found]:
    """The values that are in none of `strings`, nor in JSON inside one."""
    gone = set(strings)

    def is_gone(at: At | None) -> bool:
        return at is not None and (at in gone or is_gone(at[0].holder))

    return [value for value in values if not is_gone(value[:2])]

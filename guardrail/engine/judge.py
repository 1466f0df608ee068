"""Apply a policy to what the scan found in one document."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from guardrail.engine.masking import NO_MEDIA, REDACTED, Masks
from guardrail.engine.reading import Payload, like
from guardrail.engine.scanner import Scans
from guardrail.engine.verdict import REMOVED, Sign, Verdict, is_resent, is_trusted, verdict
from guardrail.injection.findings import Channel, score_of
from guardrail.payloads import media, paths
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.document import Document, Part, Place
from guardrail.payloads.formats import Role
from guardrail.payloads.rewriting import Edit, rewrite, shifted
from guardrail.payloads.turns import At, Turns
from guardrail.policy import Policy
from guardrail.results import Action, Decision, Reason, ReviewCopy, Span, Unscanned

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

_NO_SIGN = Verdict(0, blocks=False)

_Edits = dict[Part, dict[int, list[Edit]]]


class _Value(NamedTuple):
    """Some PII in text number `at` of `part`."""

    part: Part
    at: int
    start: int
    end: int
    type: str
    masked: bool


class Judge:
    def __init__(self, policy: Policy, secret: str | None) -> None:
        self.policy = policy
        self.secret = secret
        self.version = policy.version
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
        if not (document.media or document.is_fragment or has_rules):
            suspects = scans.keys()
            for part in document.parts:
                if not suspects.isdisjoint(part.texts):
                    break
            else:
                return self.all_clean([payload])[0]
        try:
            return _Case(self, document, scans).decide(payload)
        except UnreadableError as error:
            return Decision.unreadable(self.version, error.cause)

    def review_copy(self, document: Document, scans: Scans) -> ReviewCopy:
        return _Case(self, document, scans).review_copy()


class _Case:
    """The findings in one document."""

    def __init__(self, judge: Judge, document: Document, scans: Scans) -> None:
        self._judge = judge
        self._policy = judge.policy
        self._document = document
        self._scans = scans
        self._masks = Masks(judge.policy, judge.secret, document.parts[0].source)
        self._values: list[_Value] = []
        # PII in skipped fields, which only the review copy masks.
        self._skipped: list[_Value] = []
        self._signs: list[Sign] = []
        self._turns = Turns(document)
        self._unscanned: dict[Unscanned, None] = {}
        self._media: list[tuple[Part, int, int, int]] = []
        self._paths: dict[int, str] = {}
        # For each key that holds PII: its masked form, and the suffix that keeps that unique.
        self._keys: dict[str, tuple[str, str]] = {}
        self._key_counts: dict[str, int] = {}

    def decide(self, payload: Payload) -> Decision:
        self._collect()
        policy = self._policy
        judged = verdict(self._signs, self._turns, policy.injection) if self._signs else _NO_SIGN
        weight = judged.weight
        cause = self._cause_to_block(judged.blocks)
        shadow = cause is not None and policy.mode == "shadow"
        action: Action = "flag" if weight >= policy.injection.flag_at else "pass"
        if cause:
            action = "flag" if shadow else "block"
        removed = judged.removed if policy.mode == "enforce" and not cause else ()

        keeps_media = policy.media == "mark" or (policy.media == "block" and shadow)
        if self._media and keeps_media:
            self._unscanned["media"] = None
        if self._document.is_fragment:
            self._unscanned["stream_fragment"] = None
        score = score_of(weight) if policy.injection.enabled else None
        decision = Decision(action, payload, score, self._judge.version, cause=cause, shadow=shadow)
        decision.unscanned = tuple(self._unscanned)
        if removed:
            decision.cause = "injection"
            decision.replaced = tuple(dict.fromkeys(self._path(*at) for at in removed))
        if self._values or removed or (self._media and not keeps_media):
            values = _outside(self._values, removed) if removed else self._values
            edits = self._edits(values, () if keeps_media else self._media)
            if removed:
                self._remove(removed, edits)
            text, located = rewrite(self._document, edits)
            if text != self._document.parts[0].source:
                decision.output = like(payload, text)
            decision.spans = tuple(
                Span(*located[tag], value.type, self._path(value.part, value.at), value.masked)
                for tag, value in enumerate(values)
            )
            decision.placeholders = dict(self._masks.placeholders)
        if self._signs:
            decision.reasons = tuple(self._reasons({}))
        if action != "pass":
            decision.review_copy = self._review_copy()
            decision.resent = is_resent(self._signs, self._turns, policy.injection)
        return decision

    def review_copy(self) -> ReviewCopy:
        self._collect()
        return self._review_copy()

    def _review_copy(self) -> ReviewCopy:
        everything = [value._replace(masked=True) for value in self._values + self._skipped]
        files = [(*at, *each) for at, found in self._document.media.items() for each in found]
        edits = self._edits(everything, files)
        text, _ = rewrite(self._document, edits)
        return ReviewCopy(text, tuple(self._reasons(edits)))

    def _cause_to_block(self, is_injection: bool) -> str | None:
        policy = self._policy
        if is_injection:
            return "injection"
        styles = policy.pii.replace
        if styles and any(
            each.masked and styles.get(each.type) == "block" for each in self._values
        ):
            return "pii"
        return "media" if self._media and policy.media == "block" else None

    def _collect(self) -> None:
        scans, rules = self._scans, self._judge.path_rules
        rules_for = rules.for_document() if rules else None
        # A key that names a type, or a rule on paths, can make any text matter.
        trusted = self._policy.injection.trusted_tools
        every_text = bool(rules or trusted or self._document.media) or any(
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
        files = self._document.media.get((part, index), [])
        if "mask" in rules and not paths.is_key(place):
            if text != f"[{REDACTED}]":
                self._values.append(_Value(part, index, 0, len(text), REDACTED, True))
        else:
            found = self._scans.pii(text, paths.label(part, index, self._scans.names_a_type))
            counted = self._policy.pii.count_only.get(role, ())
            values = [
                _Value(part, index, start, end, pii_type, pii_type not in counted)
                for start, end, pii_type in (media.outside(found, files) if files else found)
            ]
            if "skip" in rules:
                self._unscanned["skipped_field"] = None
                self._skipped += values
                return
            self._values += values
            self._media += [(part, index, *each) for each in files]
        settings = self._policy.injection
        if not settings.enabled or not (channel := self._judge.channel(role, rules)):
            return
        if settings.trusted_tools and is_trusted(place, self._turns, settings):
            self._unscanned["trusted_tool"] = None
        else:
            self._signs += [
                Sign(part, index, each) for each in self._scans.injection(text, channel)
            ]

    def _remove(self, strings: Sequence[At], edits: _Edits) -> None:
        sizes = {part.holder: len(part.source) for part in self._document.parts}
        for part, index in strings:
            size = sizes.get((part, index), len(part.texts[index]))
            edits[part][index] = [Edit(0, size, REMOVED)]

    def _edits(self, values: list[_Value], files: Sequence[tuple[Part, int, int, int]]) -> _Edits:
        edits: _Edits = defaultdict(lambda: defaultdict(list))
        keys = {}
        for tag, (part, index, start, end, pii_type, is_masked) in enumerate(values):
            text = part.texts[index]
            mask = self._masks.mask(text, start, end, pii_type) if is_masked else None
            edits[part][index].append(Edit(start, end, mask, tag))
            if is_masked and paths.is_key(part.places[index]):
                keys[part, index] = text
        for (part, index), key in keys.items():
            if suffix := self._masked_key(key)[1]:
                edits[part][index].append(Edit(len(key), len(key), suffix))
        for part, index, start, end in files:
            edits[part][index].append(Edit(start, end, NO_MEDIA))
        for part, index in self._document.media if files else ():
            edits[part][index].sort(key=lambda edit: edit.start)
        return edits

    def _reasons(self, edits: _Edits) -> Iterator[Reason]:
        heaviest: dict[str, float] = {}
        for count, (part, index, (start, end, group, rule, weight, _)) in enumerate(self._signs):
            if count < _MOST_REASONS or weight > heaviest.get(group, 0):
                heaviest[group] = max(weight, heaviest.get(group, 0))
                start, end = shifted(start, end, edits.get(part, {}).get(index, ()))
                yield Reason(group, rule, weight, self._path(part, index), start, end)

    def _path(self, part: Part, index: int) -> str:
        place = part.places[index]
        if id(place) not in self._paths:
            self._paths[id(place)] = paths.render(place, self._shown_key)
        return self._paths[id(place)]

    def _shown_key(self, key: str) -> str:
        return "".join(self._masked_key(key)) if key in self._scans else key

    def _masked_key(self, key: str) -> tuple[str, str]:
        """Keys that masking made equal are numbered, or a parser would keep only one value."""
        if key not in self._keys:
            masked = self._masks.masked(key, self._scans.pii(key))
            counts = self._key_counts
            if not counts and masked != key:
                # Keys that came in looking like masks have taken their names already.
                for part in self._document.parts:
                    for text, place in zip(part.texts, part.places, strict=True):
                        if "[" in text and paths.is_key(place):
                            name, _, number = text.partition("#")
                            taken = int(number) if number.isdecimal() and len(number) < 9 else 1
                            counts[name] = max(counts.get(name, 0), taken)
            count = 1
            if masked != key:
                count = counts[masked] = counts.get(masked, 0) + 1
            self._keys[key] = masked, f"#{count}" if count > 1 else ""
        return self._keys[key]


def _outside(values: list[_Value], strings: Sequence[At]) -> list[_Value]:
    """The values that are in none of `strings`, nor in JSON inside one."""
    gone = set(strings)

    def is_gone(at: At | None) -> bool:
        return at is not None and (at in gone or is_gone(at[0].holder))

    return [value for value in values if not is_gone((value.part, value.at))]

"""Apply a policy to what the scan found in one document."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from guardrail.engine.masking import MEDIA, REDACTED, mask_for, masked
from guardrail.engine.reading import Payload, like
from guardrail.engine.scanner import Scans
from guardrail.injection.detector import InjectionFinding, score_of, total_weight
from guardrail.injection.rules import WEIGHTS
from guardrail.payloads import paths
from guardrail.payloads.document import Document, Part, Place
from guardrail.payloads.formats import Role
from guardrail.payloads.rewriting import Edit, rewrite, shifted
from guardrail.pii.rule import PiiFinding
from guardrail.policy import Policy
from guardrail.results import Action, Decision, Reason, ReviewCopy, Span, Unscanned

# The operator's and the model's own words are masked but not scored.
_CHANNELS: dict[Role, str] = {
    "user": "user",
    "other": "user",
    "tool_result": "document",
    "document": "document",
    "system": "none",
    "assistant": "none",
    "tool_call": "none",
}
# Past this many reasons, only one from a new group is added.
_MOST_REASONS = 20


class _Value(NamedTuple):
    """Some PII in the text at `index` of `part`."""

    part: Part
    index_: int
    start: int
    end: int
    type: str
    masked: bool


class _Sign(NamedTuple):
    part: Part
    index_: int
    finding: InjectionFinding


class Judge:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.version = policy.version
        fields = policy.fields
        rules = [
            *((path, "skip") for path in fields.skip),
            *((path, "mask") for path in fields.mask),
            *fields.channels.items(),
        ]
        self.path_rules = paths.PathRules(rules) if rules else None
        self._clean_score = 0.0 if policy.injection.enabled else None

    def decide(self, payload: Payload, document: Document, scans: Scans) -> Decision:
        if not (document.media or document.is_fragment or self.path_rules):
            suspects = scans.keys()
            for part in document.parts:
                if not suspects.isdisjoint(part.texts):
                    break
            else:
                return Decision("pass", payload, self._clean_score, self.version)
        return _Case(self, document, scans).decide(payload)


class _Case:
    """The findings in one document."""

    def __init__(self, judge: Judge, document: Document, scans: Scans) -> None:
        self._judge = judge
        self._policy = judge.policy
        self._document = document
        self._scans = scans
        self._values: list[_Value] = []
        self._signs: list[_Sign] = []
        self._unscanned: dict[Unscanned, None] = {}
        self._media: list[tuple[Part, int, int, int]] = []
        self._paths: dict[int, str] = {}
        self._keys: dict[str, str] = {}

    def decide(self, payload: Payload) -> Decision:
        self._collect()
        policy = self._policy
        if self._document.is_fragment:
            self._unscanned["stream_fragment"] = None
        weight = total_weight(sign.finding.group for sign in self._signs)
        score = score_of(weight) if policy.injection.enabled else None
        cause = None
        if weight >= policy.injection.block_at:
            cause = "injection"
        elif self._media and policy.media == "block":
            cause = "media"
        shadow = cause is not None and policy.mode == "shadow"
        action: Action = "flag" if weight >= policy.injection.flag_at else "pass"
        if cause:
            action = "flag" if shadow else "block"

        keeps_media = policy.media == "mark" or (policy.media == "block" and shadow)
        if self._media and keeps_media:
            self._unscanned["media"] = None
        decision = Decision(
            action,
            payload,
            score,
            self._judge.version,
            unscanned=tuple(self._unscanned),
            cause=cause,
            shadow=shadow,
        )
        if self._values or (self._media and not keeps_media):
            text, located = rewrite(self._document, self._edits(keeps_media, for_review=False))
            if text != self._document.parts[0].source:
                decision.output = like(payload, text)
            decision.spans = tuple(
                Span(*located[tag], value.type, self._path(value.part, value.index_), value.masked)
                for tag, value in enumerate(self._values)
            )
        decision.reasons = tuple(self._reasons({}))
        if action != "pass":
            edits = self._edits(policy.media == "mark", for_review=True)
            text, _ = rewrite(self._document, edits)
            decision.review_copy = ReviewCopy(text, tuple(self._reasons(edits)))
        return decision

    def _collect(self) -> None:
        scans, rules = self._scans, self._judge.path_rules
        rules_for = rules.for_document() if rules else None
        # A key that names a type, or a rule on paths, can make any text matter.
        every_text = bool(rules or self._document.media) or any(
            scans[text].cue for part in self._document.parts for text in scans.keys() & part.texts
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
        is_key = place[1] is None and place[0] is not None
        if "mask" in rules and not is_key:
            if text != mask_for(REDACTED):
                self._values.append(_Value(part, index, 0, len(text), REDACTED, True))
        elif "skip" in rules:
            self._unscanned["skipped_field"] = None
            return
        else:
            files = self._document.media.get((part, index), [])
            self._media += [(part, index, *each) for each in files]
            counted = self._policy.pii.count_only.get(role, ())
            found = self._scans.pii(text, paths.nearest_key(place))
            for start, end, pii_type in _outside(found, files) if files else found:
                self._values.append(
                    _Value(part, index, start, end, pii_type, pii_type not in counted)
                )
        channels = [rule for rule in rules if rule not in ("skip", "mask")]
        if (channels[-1] if channels else _CHANNELS[role]) != "none":
            for finding in self._scans.injection(text):
                if len(self._signs) < _MOST_REASONS or all(
                    sign.finding.group != finding.group for sign in self._signs
                ):
                    self._signs.append(_Sign(part, index, finding))

    def _edits(self, keeps_media: bool, for_review: bool) -> dict[Part, dict[int, list[Edit]]]:
        edits: dict[Part, dict[int, list[Edit]]] = defaultdict(lambda: defaultdict(list))
        for tag, (part, index, start, end, pii_type, is_masked) in enumerate(self._values):
            text = mask_for(pii_type) if is_masked or for_review else None
            edits[part][index].append(Edit(start, end, text, tag))
        if not keeps_media:
            for part, index, start, end in self._media:
                edits[part][index].append(Edit(start, end, mask_for(MEDIA)))
            for part, index in self._document.media:
                edits[part][index].sort(key=lambda edit: edit.start)
        return edits

    def _reasons(self, edits: dict[Part, dict[int, list[Edit]]]) -> Iterator[Reason]:
        for part, index, (start, end, group, rule) in self._signs:
            start, end = shifted(start, end, edits.get(part, {}).get(index, ()))
            yield Reason(group, rule, WEIGHTS[group], self._path(part, index), start, end)

    def _path(self, part: Part, index: int) -> str:
        place = part.places[index]
        if id(place) not in self._paths:
            self._paths[id(place)] = paths.render(place, self._masked_key)
        return self._paths[id(place)]

    def _masked_key(self, key: str) -> str:
        if key not in self._keys:
            self._keys[key] = masked(key, self._scans.pii(key)) if key in self._scans else key
        return self._keys[key]


def _outside(found: list[PiiFinding], files: list[tuple[int, int]]) -> Iterator[PiiFinding]:
    """What is left of the findings once the ranges of the files are cut out."""
    remaining = iter(files)
    file = next(remaining, None)
    for start, end, pii_type in found:
        while file and file[0] < end:
            if start < file[0]:
                yield (start, file[0], pii_type)
            start = max(start, file[1])
            if file[1] > end:
                break
            file = next(remaining, None)
        if start < end:
            yield (start, end, pii_type)

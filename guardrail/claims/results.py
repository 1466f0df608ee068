"""What a check returns. docs/claims.md describes each field."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from guardrail.claims.extraction.attribution import Attribution
from guardrail.claims.masking import Masker

Kind = Literal[
    "specific_fact", "attribution", "general_knowledge", "opinion", "speculation", "question",
    "instruction", "ambiguous", "other",
]  # fmt: skip
ClaimType = Literal[
    "assertion", "statistic", "attribution", "definition", "historical", "causal", "comparative"
]
Verifiability = Literal["hard", "soft", "attribution", "inference"]
Sensitivity = Literal["legal", "medical_or_scientific", "safety", "financial"]
Level = Literal["low", "medium", "high"]
Finding = Literal["confirmed", "contradicted", "partially_supported", "not_found"]
Label = Literal[
    "true_positive", "false_positive", "insufficient_evidence", "out_of_scope", "duplicate"
]
Pattern = Literal[
    "invented_specific", "invented_citation", "unsourced_authority", "outdated_figure",
    "wrong_source", "merged_sources",
]  # fmt: skip

LEVELS: tuple[Level, ...] = ("low", "medium", "high")
_VERSION = 1


@dataclass(frozen=True, slots=True)
class Claim:
    """A claim is one statement of a text, with its offsets in the original."""

    id: str
    text: str
    original: str
    start: int
    end: int
    kind: Kind
    type: ClaimType
    verifiability: Verifiability
    sensitivity: Sensitivity | None
    relevance: Level
    harm: Level
    # `text` in its two parts, the names that came before it, and whom it cites.
    _statement: str = field(repr=False)
    _topic: str = field(repr=False)
    _familiar: str = field(repr=False)
    _said: Attribution | None = field(repr=False)


class Skipped(NamedTuple):
    """This statement was not checked, for the reason given."""

    claim: Claim
    reason: str


@dataclass(frozen=True, slots=True)
class Quotation:
    """`text` is exactly what the passage `id` has from `start` to `end`."""

    id: str
    text: str
    start: int
    end: int
    _passage: str = field(repr=False)


class Explanation(NamedTuple):
    """It keeps our words apart from those of the text that they cite, which may need masking."""

    template: str
    cited: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """A verdict says what the evidence makes of one claim."""

    claim: Claim
    finding: Finding
    label: Label
    confidence: Level
    support: float
    # The sentence that decides comes first.
    evidence: tuple[Quotation, ...]
    _reason: Explanation
    patterns: tuple[Pattern, ...] = ()
    duplicate_of: str | None = None
    decided_by: Literal["local", "judge"] = "local"
    # How many of the claim's words the evidence lacks.
    _new_words: float = field(default=0, repr=False)

    @property
    def rationale(self) -> str:
        return self._reason.template.format(*self._reason.cited)


@dataclass(frozen=True, slots=True)
class Report:
    """A report holds the verdicts on a text's claims, and the statements that were skipped."""

    text: str = field(repr=False)
    grounded: bool
    confidence: Level
    claims: tuple[Verdict, ...]
    skipped: tuple[Skipped, ...]
    # Why the judge gave no answer, if it was asked and did not.
    judge_error: str | None = None

    def as_dict(self, mask: Callable[[str], str] | None = None) -> dict[str, Any]:
        """Plain data for JSON. `mask` is applied to all that comes from the text or evidence;
        offsets still count in the originals."""
        masker = Masker(mask, self.text)
        return {
            "v": _VERSION,
            "grounded": self.grounded,
            "confidence": self.confidence,
            "claims": [_verdict_row(verdict, masker) for verdict in self.claims],
            "skipped": [
                {**_claim_row(claim, masker), "reason": reason} for claim, reason in self.skipped
            ],
            "judge_error": self.judge_error,
        }


def _claim_row(claim: Claim, masker: Masker) -> dict[str, Any]:
    return {
        "claim_id": claim.id,
        "claim_text": masker.piece(claim.text),
        "original": {"text": masker.piece(claim.original), "start": claim.start, "end": claim.end},
        "kind": claim.kind,
    }


def _verdict_row(verdict: Verdict, masker: Masker) -> dict[str, Any]:
    claim = verdict.claim
    for quotation in verdict.evidence:
        masker = masker.with_source(quotation._passage, quotation.start, quotation.end)
    quoted = [
        {"id": masker.whole(q.id), "start": q.start, "end": q.end, "text": masker.piece(q.text)}
        for q in verdict.evidence
    ]
    first = quoted[0] if quoted else {}
    template, cited = verdict._reason
    return {
        **_claim_row(claim, masker),
        "label": verdict.label,
        "finding": verdict.finding,
        "confidence": verdict.confidence,
        "evidence_id": first.get("id"),
        "evidence_span": first.get("text"),
        "evidence_ref": {key: first[key] for key in ("id", "start", "end")} if first else None,
        "rationale": template.format(*map(masker.piece, cited)),
        "support": verdict.support,
        "more_evidence": quoted[1:],
        "patterns": list(verdict.patterns),
        "duplicate_of": verdict.duplicate_of,
        "decided_by": verdict.decided_by,
        "type": claim.type,
        "verifiability": claim.verifiability,
        "sensitivity": claim.sensitivity,
        "relevance": claim.relevance,
        "harm": claim.harm,
    }

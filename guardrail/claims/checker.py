"""The checker: extract, retrieve, verify, and ask the judge if there is one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from guardrail.claims.errors import ClaimsError
from guardrail.claims.evidence.files import read_evidence, too_much_evidence
from guardrail.claims.evidence.pack import Pack
from guardrail.claims.evidence.passages import Passage, passages_of
from guardrail.claims.extraction.claims import as_given, extract
from guardrail.claims.judge.call import JudgeCall, is_undecided, judge_guard
from guardrail.claims.judge.requests import CostEstimate, estimate_for
from guardrail.claims.models.loading import load_embedder, load_entailment
from guardrail.claims.models.running import Embedding, NliProbabilities
from guardrail.claims.results import Claim, Explanation, Report, Skipped, Verdict
from guardrail.claims.settings import ClaimsSettings, PackSettings
from guardrail.claims.verification.duplicates import repeats
from guardrail.claims.verification.reading import PremiseScore, read
from guardrail.claims.verification.verdicts import overall, place_in_report, urgency, verdict_on
from guardrail.guard import Guard
from guardrail.policy import Policy

Passages = Iterable[str | Mapping[str, Any]]
Evidence = Pack | Passages | Callable[[str], Passages]

_LONGEST_CLAIM = 2000


class Checker:
    """A checker judges claims against evidence. It loads each model once, when first needed.

    `policy` says what is masked before anything goes to the judge.
    """

    def __init__(
        self, settings: ClaimsSettings | None = None, *, policy: Policy | None = None
    ) -> None:
        self._settings = settings or ClaimsSettings()
        self._policy = policy or Policy.named("logs")
        self._packs: dict[str, Pack] = {}

    def check(self, text: str, evidence: Evidence) -> Report:
        """Find the claims in `text` and check each. Raises `ClaimsError`.

        `evidence` is a pack, a list of strings or of {"id", "text"} objects, or a function that
        returns such a list for a claim.
        """
        claims, skipped = self._extracted(text)
        return self._report(text, claims, skipped, evidence)

    def check_claim(self, claim: str, evidence: Evidence) -> Report:
        """Check one claim as it is given: it is not split, rewritten or skipped."""
        report = self._report(claim, [self._given(claim)], [], evidence)
        return replace(report, grounded=report.claims[0].finding == "confirmed")

    def estimate(self, text: str, evidence: Evidence, *, as_claim: bool = False) -> CostEstimate:
        """What `check`, or `check_claim`, would send to the judge. Nothing is sent."""
        claims = [self._given(text)] if as_claim else self._extracted(text)[0]
        hearing = self._hearing(text, self._cases(claims, evidence)[0])
        judge = self._settings.judge
        return (
            estimate_for(hearing.requests, judge) if hearing and judge else CostEstimate(0, 0, 0, 0)
        )

    def pack(self, name: str) -> Pack:
        """The pack of this name in the settings. It is read and indexed once."""
        if name not in self._settings.packs:
            known = ", ".join(self._settings.packs) or "none"
            raise ClaimsError("unknown_pack", f"no such pack under claims.packs, which has {known}")
        if name not in self._packs:
            self._packs[name] = self.index([], self._settings.packs[name])
        return self._packs[name]

    def index(
        self,
        evidence: Iterable[PathLike[str] | str | Mapping[str, Any]],
        settings: PackSettings | None = None,
    ) -> Pack:
        """A pack to check many texts against. A `Path` is a file or a folder; a string is text."""
        settings = settings or PackSettings()
        given = [evidence] if isinstance(evidence, PathLike | str | Mapping) else list(evidence)
        paths = [*settings.paths, *(Path(each) for each in given if isinstance(each, PathLike))]
        passages = read_evidence(paths, self._settings.max_evidence_characters)
        passages += passages_of([each for each in given if not isinstance(each, PathLike)])
        pack = self._pack(passages, settings)
        if len(pack.lines) <= self._settings.max_embedded_sentences:
            pack.embed_all()
        return pack

    def _pack(self, passages: Sequence[Passage], settings: PackSettings) -> Pack:
        if sum(len(each.text) for each in passages) > self._settings.max_evidence_characters:
            raise too_much_evidence()
        return Pack(passages, settings, self._embed)

    def _embed(self, text: str) -> Embedding:
        return load_embedder(self._settings.embedding_model)(text)

    def _entail(self, premise: str, hypothesis: str) -> NliProbabilities:
        return load_entailment(self._settings.model)(premise, hypothesis)

    def _extracted(self, text: str) -> tuple[list[Claim], list[Skipped]]:
        _vet(text, self._settings.max_text_characters, "claims.max_text_characters")
        claims, skipped = extract(text, self._settings)
        if len(claims) > self._settings.max_claims:
            problem = f"the text has {len(claims):,} claims, more than claims.max_claims"
            raise ClaimsError("too_large", problem)
        return claims, skipped

    def _given(self, claim: str) -> Claim:
        _vet(claim, _LONGEST_CLAIM, f"{_LONGEST_CLAIM:,} characters; check it as a text")
        return as_given(claim)

    def _report(
        self, text: str, claims: list[Claim], skipped: list[Skipped], evidence: Evidence
    ) -> Report:
        cases, firsts = self._cases(claims, evidence)
        verdicts = {claim_id: verdict for claim_id, (verdict, _) in cases.items()}
        if hearing := self._hearing(text, cases):
            verdicts |= hearing.verdicts()
        for claim in claims:
            if first := firsts.get(claim.id):
                verdicts[claim.id] = _repeat(claim, verdicts[first])
        ordered = tuple(sorted(verdicts.values(), key=place_in_report))
        error = hearing.error if hearing else None
        return Report(text, *overall(ordered), ordered, tuple(skipped), error)

    def _cases(
        self, claims: list[Claim], evidence: Evidence
    ) -> tuple[dict[str, tuple[Verdict, PremiseScore | None]], dict[str, str]]:
        """Each claim's local verdict and what it rests on, and which claims are repeats."""
        if not (isinstance(evidence, Pack) or callable(evidence)):
            evidence = self._pack(passages_of(evidence), PackSettings())
        firsts = repeats(claims, self._embed, self._entail)
        fresh = sorted((claim for claim in claims if claim.id not in firsts), key=urgency)
        return {claim.id: self._case(claim, evidence) for claim in fresh}, firsts

    def _case(
        self, claim: Claim, evidence: Pack | Callable[[str], Passages]
    ) -> tuple[Verdict, PremiseScore | None]:
        if not isinstance(evidence, Pack):
            passages = passages_of(evidence(claim.text))
            if not any(any(map(str.isalnum, each.text)) for each in passages):
                reason = Explanation("The search returned no evidence.")
                return Verdict(
                    claim, "not_found", "insufficient_evidence", "low", 0, (), reason
                ), None
            evidence = self._pack(passages, PackSettings())
        reading = read(claim, evidence, self._entail)
        return verdict_on(claim, reading, evidence), reading

    def _hearing(
        self, text: str, cases: Mapping[str, tuple[Verdict, PremiseScore | None]]
    ) -> JudgeCall | None:
        undecided = {
            claim_id: (verdict, reading)
            for claim_id, (verdict, reading) in cases.items()
            if reading and is_undecided(verdict)
        }
        judge = self._settings.judge
        return JudgeCall(text, undecided, judge, self._guard) if judge and undecided else None

    @cached_property
    def _guard(self) -> Guard:
        return judge_guard(self._policy)


def _vet(text: object, longest: int, limit: str) -> None:
    if not isinstance(text, str):
        raise ClaimsError("bad_text", "the text must be a string")
    if len(text) > longest:
        raise ClaimsError("too_large", f"the text is longer than {limit}")
    if not any(map(str.isalnum, text)):
        raise ClaimsError("empty_text", "the text is empty, so there is nothing to check")


def _repeat(claim: Claim, first: Verdict) -> Verdict:
    template, cited = first._reason
    reason = Explanation(f"It repeats {first.claim.id}. {template}", cited)
    return replace(
        first, claim=claim, label="duplicate", _reason=reason, duplicate_of=first.claim.id
    )

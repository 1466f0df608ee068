"""Put a text's undecided claims to the judge, and take only what the evidence bears out."""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from pydantic import ValidationError

from guardrail.claims.evidence.pack import EvidenceLine
from guardrail.claims.judge.client import JudgeError, complete
from guardrail.claims.judge.requests import Answer, Answers, JudgeRequest, Question, requests_for
from guardrail.claims.language.names import is_negated
from guardrail.claims.language.words import plain, terms
from guardrail.claims.masking import Masker
from guardrail.claims.results import Explanation, Verdict
from guardrail.claims.settings import JudgeSettings
from guardrail.claims.verification.reading import PremiseScore
from guardrail.claims.verification.verdicts import quoted
from guardrail.guard import Guard
from guardrail.payloads.causes import UnreadableError
from guardrail.policy import Policy

_MOST_SENTENCES = 8
_FEWEST_QUOTED_WORDS = 3


def judge_guard(policy: Policy) -> Guard:
    """With pseudonyms, the judge can tell one address from another. The key is never kept."""
    replaced = dict.fromkeys((*policy.pii.types, *policy.pii.custom), "pseudonym")
    return Guard(policy.extend({"pii": {"replace": replaced}}), secret=secrets.token_hex())


def is_undecided(verdict: Verdict) -> bool:
    if verdict.label == "out_of_scope" or set(verdict.patterns) - {"invented_specific"}:
        return False
    return verdict.finding in ("partially_supported", "not_found") or verdict.confidence == "low"


class JudgeCall:
    """It puts a text's claims to the LLM judge, and turns the answers into verdicts."""

    def __init__(
        self,
        text: str,
        cases: Mapping[str, tuple[Verdict, PremiseScore]],
        settings: JudgeSettings,
        guard: Guard,
    ) -> None:
        self._text, self._cases, self._settings = text, cases, settings
        self.error: str | None = None
        self.requests: list[JudgeRequest] = []
        try:
            masker = Masker(guard.mask, text)
            questions = [_question(*case, masker) for case in cases.values()]
            self.requests = requests_for(guard.mask(text), questions, settings)
        except UnreadableError:
            self.error = "unmaskable"

    def verdicts(self) -> dict[str, Verdict]:
        """Those that the judge changed. After an error, it is asked no more."""
        changed = {}
        for request in self.requests:
            try:
                answers = Answers.model_validate_json(complete(self._settings, request.body))
            except (JudgeError, ValidationError) as error:
                self.error = str(error) if isinstance(error, JudgeError) else "bad_answer"
                break
            by_id = {answer.id: answer for answer in answers.claims}
            for question in request.questions:
                if answer := by_id.get(question.id):
                    verdict, reading = self._cases[question.id]
                    verdict = _judged(verdict, reading, question, answer)
                    changed[question.id] = self._rewritten(verdict, answer.rewritten)
        return changed

    def _rewritten(self, verdict: Verdict, rewritten: str) -> Verdict:
        """It must keep every word of the claim, and add none that the text lacks."""
        new, claim = set(terms(rewritten := plain(rewritten))), verdict.claim
        is_faithful = set(terms(claim._statement)) <= new <= set(terms(self._text))
        is_faithful &= is_negated(rewritten) == is_negated(claim._statement)
        if not (self._settings.rewrite and new and is_faithful) or claim.text == self._text:
            return verdict
        return replace(verdict, claim=replace(claim, text=rewritten))


def _lines(reading: PremiseScore) -> list[EvidenceLine]:
    lines = [*reading.premise.lines, *(hit.line for hit in reading.found.hits)]
    return list({line.number: line for line in lines}.values())[:_MOST_SENTENCES]


def _question(verdict: Verdict, reading: PremiseScore, masker: Masker) -> Question:
    lines = _lines(reading)
    for line in lines:
        masker = masker.with_source(line.passage.text, line.start, line.end)
    evidence = [f"({line.title}) {line.reading}" if line.title else line.reading for line in lines]
    return Question(
        verdict.claim.id, masker.piece(verdict.claim.text), [*map(masker.piece, evidence)]
    )


def _judged(verdict: Verdict, reading: PremiseScore, question: Question, answer: Answer) -> Verdict:
    quotation = plain(answer.quotation).strip('" ')
    sent = zip(_lines(reading), question.evidence, strict=True)
    line = next((line for line, masked in sent if quotation in plain(masked)), None)
    if answer.finding == "undecided" or not line or len(quotation.split()) < _FEWEST_QUOTED_WORDS:
        return verdict
    is_confirmed = answer.finding == "confirmed"
    if is_confirmed and reading.exact.absent:
        return verdict
    verb = "states" if is_confirmed else "denies"
    return replace(
        verdict,
        finding=answer.finding,
        label="true_positive" if is_confirmed else "false_positive",
        confidence="medium",
        support=0.7 if is_confirmed else 0.1,
        evidence=(quoted(line),),
        _reason=Explanation(
            f"The judge found that the evidence {verb} this, and quoted it rightly."
        ),
        patterns=(),
        decided_by="judge",
    )

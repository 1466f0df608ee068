"""A verdict on each claim, and on the text."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from guardrail.claims.evidence.pack import EvidenceLine, Pack
from guardrail.claims.language.figures import figures
from guardrail.claims.language.names import is_known, names
from guardrail.claims.results import LEVELS, Claim, Explanation, Label, Level, Quotation, Verdict
from guardrail.claims.verification.draft import DraftVerdict
from guardrail.claims.verification.findings import decide
from guardrail.claims.verification.patterns import with_patterns
from guardrail.claims.verification.reading import PremiseScore
from guardrail.claims.verification.sources import with_source_checked

_ABOUT_SOURCES = {"invented_citation", "unsourced_authority", "wrong_source"}
_OFF_TOPIC = 0.2
_NEAR_TOPIC = 0.4
# Words that partially supported claims may add to a grounded text, each weighted by its doubt.
_MOST_DOUBT = 1.6


def verdict_on(claim: Claim, reading: PremiseScore, pack: Pack) -> Verdict:
    outcome = with_source_checked(decide(claim, reading), claim, reading, pack)
    outcome = with_patterns(outcome, claim, reading)
    outside = None
    if outcome.finding != "confirmed" and not _ABOUT_SOURCES & set(outcome.patterns):
        outside = _outside_dates(claim, reading, pack)
        if outcome.finding == "not_found":
            outside = outside or _outside_subjects(claim, reading, pack)
    if outside:
        outcome = DraftVerdict("not_found", "high", outside, ())
    label = "out_of_scope" if outside else _label(outcome, pack)
    if label == "false_positive" and outcome.finding == "not_found" and pack.settings.complete:
        template, cited = outcome.reason
        outcome = outcome._replace(reason=Explanation(template + " The pack is complete.", cited))
    finding, confidence, reason, lines, patterns = outcome
    support = reading.support
    if finding == "confirmed":
        support = max(support, 0.62)
    elif patterns or finding == "contradicted":
        support = min(support, 0.25)
    evidence = tuple(map(quoted, lines))
    verdict = Verdict(
        claim, finding, label, confidence, round(support, 2), evidence, reason, patterns
    )
    return replace(verdict, _new_words=reading.exact.novelty * reading.size)


def quoted(line: EvidenceLine) -> Quotation:
    return Quotation(line.passage.id, line.quotation, line.start, line.end, line.passage.text)


def overall(verdicts: Sequence[Verdict]) -> tuple[bool, Level]:
    """Whether the text is grounded, and how sure that is."""
    against = [
        verdict
        for verdict in verdicts
        if verdict.finding in ("contradicted", "not_found") or verdict.patterns
    ]
    if against:
        return False, max((verdict.confidence for verdict in against), key=LEVELS.index)
    partial = [verdict for verdict in verdicts if verdict.finding != "confirmed"]
    if not partial:
        return True, min((each.confidence for each in verdicts), key=LEVELS.index, default="low")
    doubt = sum(verdict._new_words * (1 - verdict.support) for verdict in partial)
    return doubt < _MOST_DOUBT and len(partial) < len(verdicts), "low"


def urgency(claim: Claim) -> tuple[int, int, int]:
    return -LEVELS.index(claim.harm), -LEVELS.index(claim.relevance), int(claim.id[1:])


def place_in_report(verdict: Verdict) -> tuple[object, ...]:
    is_confirmed = verdict.finding == "confirmed"
    is_first = bool(verdict.claim.sensitivity) and not is_confirmed
    return not is_first, is_confirmed, *urgency(verdict.claim)


def _label(outcome: DraftVerdict, pack: Pack) -> Label:
    if outcome.finding == "confirmed":
        return "true_positive"
    is_refuted = pack.settings.complete or "invented_citation" in outcome.patterns
    if outcome.finding == "contradicted" or (outcome.finding == "not_found" and is_refuted):
        return "false_positive"
    return "insufficient_evidence"


def _outside_dates(claim: Claim, reading: PremiseScore, pack: Pack) -> Explanation | None:
    first, last = pack.settings.covers_from or date.min, pack.settings.covers_until or date.max
    dates = [figure for figure in figures(claim._statement) if figure.date[0]]
    if reading.exact.clash and reading.exact.clash.claimed not in dates:
        dates = [figure for figure in dates if figure in reading.exact.unread]
    for figure in dates:
        known = figure.date[: 1 + bool(figure.date[1]) + bool(figure.date[2])]
        bounds = [(each.year, each.month, each.day)[: len(known)] for each in (first, last)]
        if not bounds[0] <= known <= bounds[1]:
            return Explanation("The evidence does not cover {}.", (figure.text,))
    return None


def _outside_subjects(claim: Claim, reading: PremiseScore, pack: Pack) -> Explanation | None:
    named = names(claim.text, opening=True)
    is_stranger = bool(named) and not any(is_known(name, pack) for name in named)
    if reading.similarity < (_NEAR_TOPIC if is_stranger else _OFF_TOPIC):
        return Explanation("The evidence does not cover this subject.")
    return None

"""The finding that a reading warrants. An exact check outranks the model."""

from guardrail.claims.evidence.pack import EvidenceLine
from guardrail.claims.language.figures import years
from guardrail.claims.language.names import is_named, names
from guardrail.claims.results import Claim, Explanation, Level
from guardrail.claims.verification.draft import DraftVerdict
from guardrail.claims.verification.exact import surroundings
from guardrail.claims.verification.reading import PremiseScore

_CONFIRMED = 0.62
_PARTLY = 0.2
_CONTRADICTED = 0.5
_IMPLIED = 0.1
_DENIAL = 0.5
_NAMES_ASIDE = 0.9
_RELATED = 0.3
_ADDS_WORDS = 0.05


def decide(claim: Claim, reading: PremiseScore) -> DraftVerdict:
    exact, support, lines = reading.exact, reading.support, deciding_lines(reading)
    # Another year's figure, or another country's, is no rival.
    is_elsewhere = _is_about_another(claim, reading) or _is_another_time(claim, reading)
    if exact.clash and not is_elsewhere and reading.chances.neutral < 0.9:
        claimed, stated, line = exact.clash
        reason = Explanation(
            "The claim says {}, where the evidence says {}.", (claimed.text, stated.text)
        )
        if claimed in exact.absent or reading.chances.entailment < 0.5:
            return DraftVerdict("contradicted", _level(reading.conflict, 0, 0.6), reason, (line,))
    if exact.is_reversed and reading.chances.contradiction > 0.5 and not is_elsewhere:
        reason = Explanation("The evidence says the same, but one of the two is negated.")
        return DraftVerdict("contradicted", "high", reason, lines[:1])
    if _is_about_another(claim, reading) and support >= _PARTLY:
        return DraftVerdict(
            "not_found",
            "medium",
            Explanation("The evidence is not about {}.", (claim._topic,)),
            lines[:1],
        )
    lack = _lack(reading)
    # Shared words alone confirm nothing: one changed word can turn a long sentence round.
    is_implied = reading.chances.entailment >= max(_IMPLIED, reading.chances.contradiction)
    if support >= _CONFIRMED and is_implied and not lack:
        reason = Explanation(
            "The evidence states this, and no figure or name in the claim is at odds."
        )
        return DraftVerdict("confirmed", _level(support, 0.7, 0.82), reason, lines)
    is_denied = reading.conflict >= _CONTRADICTED and reading.chances.contradiction >= _DENIAL
    if is_denied and not is_elsewhere:
        reason = Explanation(
            "The evidence says something that can't be true together with the claim."
        )
        return DraftVerdict("contradicted", _level(reading.conflict, 0.65, 0.85), reason, lines)
    if support >= _PARTLY:
        reason = lack or Explanation(
            "The evidence comes close, but does not state all of the claim."
        )
        return DraftVerdict("partially_supported", "medium" if lack else "low", reason, lines)
    if reading.similarity < _RELATED:
        return DraftVerdict(
            "not_found", "high", Explanation("Nothing in the evidence is about this."), ()
        )
    reason = lack or Explanation("The nearest evidence neither states nor denies this.")
    return DraftVerdict("not_found", _level(1 - support, 0.85, 0.93), reason, lines[:1])


def deciding_lines(reading: PremiseScore) -> tuple[EvidenceLine, ...]:
    """The best sentence, and the others that were read if they have more of the claim."""
    best, *others = reading.premise.lines
    matches = {hit.line.number: hit.matches for hit in reading.found.hits}
    lines, matched = [best], matches[best.number]
    for line in others:
        # A neighbour that is no hit was read for the name that it gives.
        more = (matches.get(line.number, matched) - matched).clip(0)
        if line.number not in matches or more @ reading.found.weights >= _ADDS_WORDS:
            lines.append(line)
            matched = matched + more
    return tuple(lines)


def _lack(reading: PremiseScore) -> Explanation | None:
    if reading.exact.absent:
        return Explanation("The evidence does not give {}.", (reading.exact.absent[0].text,))
    if reading.exact.absent_names and reading.chances.entailment < _NAMES_ASIDE:
        return Explanation("The evidence does not name {}.", (reading.exact.absent_names[0],))
    return None


def _is_about_another(claim: Claim, reading: PremiseScore) -> bool:
    best = reading.premise.lines[0]
    if not claim._topic or is_named(claim._topic, surroundings([best])):
        return False
    has_owner = best.reading.split()[0].endswith("'s")
    theirs = names(best.reading, opening=has_owner) + names(best.title, opening=True)
    return bool(theirs) and not any(is_named(name, claim._familiar) for name in theirs)


def _is_another_time(claim: Claim, reading: PremiseScore) -> bool:
    """Both the year and an amount differ."""
    kinds = {figure.dimension == "date" for figure in reading.exact.unread}
    stated = years(reading.premise.text)
    return (
        kinds == {True, False} and bool(stated) and not set(years(claim._statement)) & set(stated)
    )


def _level(value: float, medium: float, high: float) -> Level:
    return "high" if value >= high else "medium" if value >= medium else "low"

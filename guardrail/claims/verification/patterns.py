"""Ways of going wrong that the evidence can show."""

import re

from guardrail.claims.evidence.pack import EvidenceLine
from guardrail.claims.language.figures import Figure, figures, years
from guardrail.claims.language.names import is_named, names
from guardrail.claims.results import Claim, Explanation
from guardrail.claims.verification.draft import DraftVerdict
from guardrail.claims.verification.exact import restates, surroundings
from guardrail.claims.verification.reading import PremiseScore

_NOW = re.compile(r"\b(?:current(?:ly)?|now|today|at present|presently|latest|this year)\b", re.I)
_OPENING = 200
_PAST = re.compile(r"\b(?:was|were|had|once|formerly|previously|used to)\b")


def with_patterns(outcome: DraftVerdict, claim: Claim, reading: PremiseScore) -> DraftVerdict:
    if dated := _by_date(claim._statement, reading, outcome):
        return dated
    if outcome.finding == "contradicted" or outcome.patterns or not outcome.lines:
        return outcome
    # Two sources may well confirm a claim together, but not by giving it one figure each.
    is_confirmed = outcome.finding == "confirmed"
    named = [] if is_confirmed else names(claim._statement)
    if claim.type != "comparative" and (merged := _merged(claim._statement, named, reading)):
        reason = Explanation(
            "Its details come from several sources, and none of them has them all."
        )
        return DraftVerdict("partially_supported", "medium", reason, merged, ("merged_sources",))
    if not is_confirmed and (reading.exact.absent or reading.exact.absent_names):
        return outcome.showing("invented_specific")
    return outcome


def _by_date(statement: str, reading: PremiseScore, outcome: DraftVerdict) -> DraftVerdict | None:
    """An amount that is given without a date has to be the newest in the evidence."""
    claimed = figures(statement)
    amounts = [each for each in claimed if each.dimension != "date" and not each.is_loose]
    if not amounts or years(statement) or _PAST.search(statement):
        return None
    timeless = _NOW.sub("", statement)
    named = names(statement, opening=True)

    def is_same(line: EvidenceLine) -> bool:
        """The sentence may say "its" for a name that its passage gives."""
        given = [name for name in named if is_named(name, line.passage.text[:_OPENING])]
        return restates(timeless, " ".join([line.title, *given, line.reading]))

    dated = [
        (when, hit.line)
        for hit in reading.found.hits
        if (when := _when(hit.line)) and is_same(hit.line)
    ]
    agreeing = [(when, line) for when, line in dated if _gives(line, amounts)]
    if not agreeing:
        return None
    then, old = max(agreeing, key=lambda pair: pair[0])
    for when, line in sorted(dated, key=lambda pair: pair[0], reverse=True):
        rivals = [f for f in figures(line.reading) if any(each.rivals(f) for each in amounts)]
        if when > then and rivals:
            cited = (amounts[0].text, str(then[0]), rivals[0].text)
            reason = Explanation("{} is the figure of {}; newer evidence gives {}.", cited)
            return DraftVerdict("contradicted", "medium", reason, (line, old), ("outdated_figure",))
    if _NOW.search(statement) and years(old.reading) and _PAST.search(old.reading):
        reason = Explanation("The evidence gives this figure for {}, not for now.", (str(then[0]),))
        return DraftVerdict("partially_supported", "medium", reason, (old,), ("outdated_figure",))
    if outcome.finding == "contradicted" and (_when(outcome.lines[0]) or then) < then:
        reason = Explanation("The newest evidence gives this figure; older evidence differs.")
        return DraftVerdict("partially_supported", "low", reason, (old, outcome.lines[0]))
    return None


def _when(line: EvidenceLine) -> tuple[int, int, int] | None:
    if stated := years(line.reading):
        return max(stated), 0, 0
    date = line.passage.date
    return (date.year, date.month, date.day) if date else None


def _gives(line: EvidenceLine, amounts: list[Figure]) -> bool:
    stated = figures(line.reading)
    return all(any(map(amount.follows_from, stated)) for amount in amounts)


def _merged(statement: str, named: list[str], reading: PremiseScore) -> tuple[EvidenceLine, ...]:
    """A sentence from each source that has some of the claim's details, if none has them all."""
    amounts = [figure for figure in figures(statement) if not figure.is_loose]
    sources: dict[str, list[EvidenceLine]] = {}
    for line in reading.premise.lines:
        sources.setdefault(line.passage.source or line.passage.id, []).append(line)
    details = []
    for lines in sources.values():
        text = surroundings(lines)
        stated = figures(text)
        has_amounts = [any(map(amount.follows_from, stated)) for amount in amounts]
        details.append(has_amounts + [is_named(name, text) for name in named])
    if any(map(all, details)) or not all(map(any, zip(*details, strict=True))):
        return ()
    return tuple(lines[0] for lines, has in zip(sources.values(), details, strict=True) if any(has))

"""Checks that need no model: numbers, units, dates, names and negation."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from guardrail.claims.evidence.pack import EvidenceLine
from guardrail.claims.evidence.premises import Premise
from guardrail.claims.language.figures import Figure, figures
from guardrail.claims.language.names import is_named, is_negated, names
from guardrail.claims.language.words import plain, terms

_SURROUNDINGS = 3000
_OPENING = 400
_SAME_STATEMENT = 0.75


class Clash(NamedTuple):
    claimed: Figure
    stated: Figure
    line: EvidenceLine


class Exact(NamedTuple):
    """It says where a claim's figures and names disagree with a premise, or are absent from it."""

    # Figures of the claim that the premise lacks, and those that its surroundings lack too.
    unread: list[Figure]
    absent: list[Figure]
    absent_names: list[str]
    # A sentence that says the same, but with another figure.
    clash: Clash | None
    # The best sentence says the same, but one of the two is negated.
    is_reversed: bool
    # The share of the claim's words that the surroundings lack.
    novelty: float


def surroundings(lines: Iterable[EvidenceLine]) -> str:
    """The text near these sentences, and what their passages say of themselves."""
    parts: dict[str, None] = {}
    for line in lines:
        passage = line.passage
        # Rounded, so that sentences near each other share one window.
        start = max(0, line.start // _SURROUNDINGS - 1) * _SURROUNDINGS
        near = passage.text[start : start + 3 * _SURROUNDINGS]
        opening = passage.text[:_OPENING] if start else ""
        about = (line.title, passage.source, str(passage.date or ""))
        parts |= dict.fromkeys((*about, opening, near))
    return plain(" ; ".join(parts))


def compare(claim: str, premise: Premise) -> Exact:
    around = surroundings(premise.lines)
    claimed = [figure for figure in figures(claim) if not figure.is_loose]
    unread = _lacking(claimed, premise.text)
    own, best = set(terms(claim)), premise.lines[0]
    is_reversed = is_negated(claim) != is_negated(best.reading)
    return Exact(
        unread,
        _lacking(unread, around),
        [name for name in names(claim) if not is_named(name, around)],
        _clash(claim, unread, premise),
        is_reversed and restates(claim, best) and restates(best.reading, claim),
        len(own - set(terms(around))) / max(1, len(own)),
    )


def in_their_figures(claim: str, premise: str) -> str:
    """The claim with each amount written as the premise has it. The model can't convert."""
    stated = figures(premise)
    for figure in figures(claim):
        if figure.dimension == "date" or figure.is_loose or claim.count(figure.text) != 1:
            continue
        is_bound = figure.qualifier in ("floor", "ceiling")
        same = [each for each in stated if figure.follows_from(each) and not each.is_loose]
        same = [each for each in same if each.dimension == figure.dimension]
        if same and not is_bound and figure.text not in premise:
            claim = claim.replace(figure.text, same[0].text)
    return claim


def restates(claim: str, other: EvidenceLine | str) -> bool:
    """Whether `other` has most of the claim's words, figures aside."""
    text = other if isinstance(other, str) else f"{other.title} {other.reading}"
    for figure in figures(claim):
        claim = claim.replace(figure.text, " ")
    own = set(terms(claim))
    return len(own & set(terms(text))) >= _SAME_STATEMENT * len(own) > 0


def _lacking(claimed: list[Figure], text: str) -> list[Figure]:
    stated = figures(text) if claimed else []
    return [
        figure
        for figure in claimed
        if not any(map(figure.follows_from, stated))
        and not re.search(
            rf"(?<![\w.,$€£-]){re.escape(figure.text)}(?![\w%]|[.,]\d| [mb]ill)", text
        )
    ]


def _clash(claim: str, unread: list[Figure], premise: Premise) -> Clash | None:
    if is_negated(claim):
        return None
    claimed = figures(claim)
    for line in premise.lines if unread else ():
        if is_negated(line.reading) or not restates(claim, line):
            continue
        # A figure that the claim also gives is no rival.
        spare = [f for f in figures(line.reading) if not any(c.follows_from(f) for c in claimed)]
        for figure in unread:
            if rivals := [each for each in spare if figure.rivals(each) and not each.qualifier]:
                return Clash(figure, rivals[0], line)
    return None

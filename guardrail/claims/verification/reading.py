"""Read the evidence for one claim, and weigh what was found."""

import math
from collections.abc import Callable
from typing import NamedTuple

from guardrail.claims.evidence.pack import Found, Pack
from guardrail.claims.evidence.premises import Premise, premise_for
from guardrail.claims.language.words import terms
from guardrail.claims.models.running import Chances
from guardrail.claims.verification.exact import Exact, compare

Entail = Callable[[str, str], Chances]

# Characters of evidence that the model reads. Its time grows in step.
_ROOM = 600
_SURE = 0.9
_NEARLY_ALL = 0.8


class Reading(NamedTuple):
    found: Found
    premise: Premise
    chances: Chances
    exact: Exact
    # How much of the claim the premise has, in the same words or like ones.
    coverage: float
    similarity: float
    size: int

    @property
    def support(self) -> float:
        """From 0 to 1."""
        return _chance(
            0.21 * _odds(self.chances.entailment)
            - 0.16 * _odds(self.chances.contradiction)
            + 2.2 * self.coverage
            + 2.7 * self.similarity
            - 0.5 * math.log(1 + self.size)
            - 1.2 * bool(self.exact.absent)
            - 2.5
        )

    @property
    def conflict(self) -> float:
        """From 0 to 1: if the claim is not supported, whether that is for being denied."""
        return _chance(
            0.29 * _odds(self.chances.contradiction)
            + 0.5 * self.coverage
            + 2.2 * self.similarity
            - 0.9
        )


def read(statement: str, topic: str, pack: Pack, entail: Entail) -> Reading:
    """One sentence is read alone if it may settle the claim: that is quicker, and a short quote."""
    found = pack.search(statement, topic)
    narrow, premise = (premise_for(statement, found, pack, room) for room in (0, _ROOM))
    chances = None
    if narrow.matches @ found.weights >= _NEARLY_ALL:
        first = entail(narrow.text, statement)
        is_settled = first.entailment >= _SURE and not compare(statement, narrow).unread
        if is_settled or narrow.lines == premise.lines:
            premise, chances = narrow, first
    return Reading(
        found,
        premise,
        chances or entail(premise.text, statement),
        compare(statement, premise),
        float(premise.matches @ found.weights),
        max(hit.similarity for hit in found.hits),
        len(set(terms(statement))),
    )


def _odds(chance: float) -> float:
    return math.log(max(chance, 1e-4) / max(1 - chance, 1e-4))


def _chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))

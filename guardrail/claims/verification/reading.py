"""Read the evidence for one claim, and weigh what was found."""

import math
from collections.abc import Callable
from typing import NamedTuple

from guardrail.claims.evidence.pack import Pack, SearchResult
from guardrail.claims.evidence.premises import Premise, premise_for
from guardrail.claims.language.names import is_named
from guardrail.claims.language.words import terms
from guardrail.claims.models.running import NliProbabilities
from guardrail.claims.results import Claim
from guardrail.claims.verification.exact import Exact, compare, in_their_figures

Entail = Callable[[str, str], NliProbabilities]

# Characters of evidence that the model reads. Its time grows in step.
_ROOM = 600
_SURE = 0.9
_NEARLY_ALL = 0.8


class PremiseScore(NamedTuple):
    """It holds what the model and the exact checks make of one premise."""

    found: SearchResult
    premise: Premise
    chances: NliProbabilities
    exact: Exact
    # How much of the claim the premise has, in the same words or like ones.
    coverage: float
    similarity: float
    size: int

    # Both sets of weights are from logistic regressions, rounded. docs/claims.md has the method.
    @property
    def support(self) -> float:
        """From 0 to 1. The longer a claim, the more of it the model overlooks, and the more its
        words count instead."""
        entailment, _, contradiction = map(_odds, self.chances)
        return _chance(
            (0.6 * entailment - 0.43 * contradiction) / math.sqrt(1 + self.size)
            + 1.1 * (self.coverage - 0.75) * math.log(1 + self.size)
            + 2.3 * self.similarity
            - 0.25 * math.log(1 + self.exact.novelty * self.size)
            - 1.3 * bool(self.exact.absent)
            - 0.35 * bool(self.exact.absent_names)
            - 1.25
        )

    @property
    def conflict(self) -> float:
        """From 0 to 1: whether an unsupported claim is denied. The model alone often takes
        evidence on another subject for a denial."""
        denial = _odds(self.chances.contradiction)
        return _chance(0.29 * denial + 0.7 * self.coverage + 2.1 * self.similarity - 1.2)


def read(claim: Claim, pack: Pack, entail: Entail) -> PremiseScore:
    """One sentence is read alone if it may settle the claim: that is quicker, and a short quote."""
    statement, said = claim._statement, claim._said
    found = pack.search(statement, claim._topic)
    if said and any(is_named(n, hit.line.passage.source) for n in said.names for hit in found.hits):
        # A source seldom says "according to" itself.
        own = pack.search(said.content)
        if any(is_named(name, own.hits[0].line.passage.source) for name in said.names):
            statement, found = said.content, own
    narrow, premise = (premise_for(statement, found, pack, room) for room in (0, _ROOM))
    chances = None
    if narrow.matches @ found.weights >= _NEARLY_ALL:
        first = entail(narrow.text, in_their_figures(statement, narrow.text))
        is_settled = first.entailment >= _SURE and not compare(statement, narrow).unread
        if is_settled or narrow.lines == premise.lines:
            premise, chances = narrow, first
    return PremiseScore(
        found,
        premise,
        chances or entail(premise.text, in_their_figures(statement, premise.text)),
        compare(statement, premise),
        float(premise.matches @ found.weights),
        max(hit.similarity for hit in found.hits),
        len(set(terms(statement))),
    )


def _odds(chance: float) -> float:
    return math.log(max(chance, 1e-4) / max(1 - chance, 1e-4))


def _chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))

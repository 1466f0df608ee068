"""Find the claims that repeat an earlier one."""

from collections.abc import Sequence

import numpy as np

from guardrail.claims.evidence.pack import Embed
from guardrail.claims.language.figures import figures
from guardrail.claims.language.names import is_negated
from guardrail.claims.language.words import words
from guardrail.claims.results import Claim
from guardrail.claims.verification.reading import Entail

_ALIKE = 0.85
_SURE = 0.9


def repeats(claims: Sequence[Claim], embed: Embed, entail: Entail) -> dict[str, str]:
    """For each repeat, the id of the first claim that said it."""
    found: dict[str, str] = {}
    # Only claims that agree in every detail are compared.
    groups: dict[object, list[tuple[Claim, np.ndarray]]] = {}
    for claim in claims if len(claims) > 1 else ():
        group = groups.setdefault(_details(claim), [])
        vector = embed(claim.text).whole
        if group:
            nearest, theirs = max(group, key=lambda pair: float(pair[1] @ vector))
            if theirs @ vector >= _ALIKE and _say_the_same(claim.text, nearest.text, entail):
                found[claim.id] = nearest.id
                continue
        group.append((claim, vector))
    return found


def _details(claim: Claim) -> object:
    values = {
        (each.dimension, each.value, each.date, each.qualifier) for each in figures(claim.text)
    }
    quotation = claim._said.quotation if claim._said else None
    return frozenset(values), is_negated(claim.text), quotation


def _say_the_same(one: str, other: str, entail: Entail) -> bool:
    pairs = ((one, other), (other, one))
    return words(one) == words(other) or all(entail(*pair).entailment >= _SURE for pair in pairs)

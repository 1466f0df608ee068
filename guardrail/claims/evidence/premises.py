"""Choose the few sentences that the entailment model reads for a claim."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guardrail.claims.evidence.pack import EvidenceLine, Pack, SearchHit, SearchResult
from guardrail.claims.language.words import terms

_LEANS_BACK = re.compile(r"\W*(?:He|She|It|They|His|Her|Its|Their|This|These|That|Since then)\b")
_NEW_WORDS_WEIGHT = 2.0
_SHORTEST_USEFUL = 25


class Premise(NamedTuple):
    """A premise joins the sentences of evidence that the model reads together."""

    # The one that bears most on the claim comes first.
    lines: tuple[EvidenceLine, ...]
    # For each token of the claim, how like it the nearest token here is.
    matches: NDArray[np.float64]

    @property
    def text(self) -> str:
        """In the order of the evidence, each passage under its title."""
        parts, title = [], ""
        for line in sorted(self.lines, key=lambda line: line.number):
            if line.title not in ("", title) and line.title not in line.reading:
                parts.append(line.title.rstrip(".:") + ":")
            title = line.title
            parts.append(line.reading if line.reading[-1] in ".!?\"':" else line.reading + ".")
        return " ".join(parts)


def premise_for(claim: str, found: SearchResult, pack: Pack, room: int) -> Premise:
    """The best sentence, then those that add most to it, in about `room` characters."""
    matched = np.zeros(len(found.weights))
    chosen: list[EvidenceLine] = []

    def gain(hit: SearchHit) -> float:
        new = float(np.maximum(hit.matches - matched, 0) @ found.weights)
        is_fragment = len(hit.line.reading) < _SHORTEST_USEFUL or hit.line.reading == hit.line.title
        return hit.score + _NEW_WORDS_WEIGHT * new - 0.7 * is_fragment

    left = found.hits
    while left:
        best = max(left, key=gain)
        matched = np.maximum(matched, best.matches)
        new = [best.line]
        before = pack.neighbour(best.line, -1)
        if before and before not in chosen and _LEANS_BACK.match(best.line.reading):
            lacking = set(terms(claim)) - set(terms(Premise((*chosen, best.line), matched).text))
            if lacking & set(terms(before.reading)) and _length([before, *new]) <= room:
                new.append(before)
        chosen += new
        room -= _length(new)
        left = [hit for hit in left if hit.line not in chosen and len(hit.line.reading) <= room]
    return Premise(tuple(chosen), matched)


def _length(lines: Sequence[EvidenceLine]) -> int:
    return sum(len(line.reading) for line in lines)

"""BM25 over lists of terms."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_SATURATION = 1.2
_LENGTH_WEIGHT = 0.5


class Bm25:
    """It ranks the sentences of the evidence by the words that they share with a claim."""

    def __init__(self, documents: Iterable[Sequence[str]]) -> None:
        places: defaultdict[str, list[int]] = defaultdict(list)
        lengths = []
        for number, document in enumerate(documents):
            lengths.append(len(document))
            for term, count in Counter(document).items():
                places[term] += (number, count)
        self._places = {term: np.array(flat, np.int32) for term, flat in places.items()}
        relative = np.array(lengths) / max(1, sum(lengths) / len(lengths))
        self._damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative)

    def __contains__(self, term: str) -> bool:
        return term in self._places

    def holding(self, term: str) -> NDArray[np.int32]:
        return self._places[term][::2] if term in self._places else np.empty(0, np.int32)

    def rarity(self, term: str) -> float:
        count = len(self.holding(term))
        return math.log(1 + (len(self._damping) - count + 0.5) / (count + 0.5))

    def scores(self, query: Iterable[str]) -> NDArray[np.float64]:
        scores = np.zeros(len(self._damping))
        for term in sorted(self._places.keys() & set(query)):
            numbers, counts = self.holding(term), self._places[term][1::2]
            gain = counts * (_SATURATION + 1) / (counts + self._damping[numbers])
            scores[numbers] += self.rarity(term) * gain
        return scores

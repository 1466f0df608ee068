"""Evidence split into sentences and indexed, by words and by meaning."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guardrail.claims.errors import ClaimsError
from guardrail.claims.evidence.bm25 import Bm25
from guardrail.claims.evidence.passages import Passage
from guardrail.claims.language.names import names
from guardrail.claims.language.sentences import Sentence, split
from guardrail.claims.language.words import plain, terms
from guardrail.claims.models.running import Embedding
from guardrail.claims.settings import PackSettings

Embed = Callable[[str], Embedding]

_CANDIDATES = 12
_MANY_PASSAGES = 20
_LONGEST_TITLE = 120
_REMEMBERED_VECTORS = 1000
_WORDS_WEIGHT = 0.15
_TOKENS_WEIGHT = 2
_SAME_TOKEN = 0.6
_TOPIC_WEIGHT = 0.2
_PASSAGE_WEIGHT = 0.3


class EvidenceLine(NamedTuple):
    """This is one sentence of the evidence."""

    number: int
    passage: Passage
    start: int
    end: int
    reading: str
    # The passage's title and the heading above the sentence.
    title: str

    @property
    def quotation(self) -> str:
        return self.passage.text[self.start : self.end]


class SearchHit(NamedTuple):
    """This sentence of the evidence may bear on a claim."""

    line: EvidenceLine
    score: float
    similarity: float
    # For each token of the claim, how like it the sentence's nearest token is.
    matches: NDArray[np.float32]


class SearchResult(NamedTuple):
    """It holds the hits for one claim, and how much each of the claim's words weighs."""

    # Best first.
    hits: list[SearchHit]
    # What each token of the claim counts for: more, if few of the sentences have it.
    weights: NDArray[np.float64]


class Pack:
    """A pack is indexed evidence for any number of texts. `Checker.pack` and `.index` make one."""

    def __init__(self, passages: Sequence[Passage], settings: PackSettings, embed: Embed) -> None:
        self.settings = settings
        self.passages = _permitted(passages, settings)
        self.lines: list[EvidenceLine] = []
        owners, by_line, by_passage = [], [], []
        for owner, passage in enumerate(self.passages):
            own = terms(plain(passage.title))
            for sentence, title in _titled(passage):
                self.lines.append(EvidenceLine(len(self.lines), passage, *sentence[:3], title))
                owners.append(owner)
                by_line.append(terms(sentence.reading))
                own += by_line[-1]
            by_passage.append(own)
        if not self.lines:
            raise ClaimsError("empty_evidence", "the evidence has no text")
        self._owners = np.array(owners)
        self._by_line, self._by_passage = Bm25(by_line), Bm25(by_passage)
        self._embed = lru_cache(_REMEMBERED_VECTORS)(embed)
        self._vectors: NDArray[np.float32] | None = None

    def __contains__(self, term: object) -> bool:
        return str(term) in self._by_passage

    def embed_all(self) -> None:
        """Lets a search find a sentence that shares no word with the claim, in a pack of any size.
        Otherwise only the best matches by word are compared by meaning."""
        self._vectors = np.stack([self._embed(line.reading).whole for line in self.lines])

    def holding(self, wanted: Sequence[str]) -> list[Passage]:
        """The passages that have all of these terms."""
        return [self.passages[at] for at in self._holding(wanted)]

    def neighbour(self, line: EvidenceLine, step: int) -> EvidenceLine | None:
        at = line.number + step
        is_near = 0 <= at < len(self.lines) and self.lines[at].passage is line.passage
        return self.lines[at] if is_near else None

    def search(self, claim: str, topic: str = "") -> SearchResult:
        """The sentences that bear most on `claim`."""
        query, meaning = terms(f"{topic} {claim}"), self._embed(claim)
        by_words = _scaled(self._by_line.scores(query))
        by_words += _PASSAGE_WEIGHT * _scaled(self._by_passage.scores(query))[self._owners]
        eligible = self._eligible(claim)
        numbers = set(
            eligible[np.argsort(-by_words[eligible], kind="stable")[:_CANDIDATES]].tolist()
        )
        if self._vectors is not None:
            nearest = eligible[np.argsort(-(self._vectors @ meaning.whole)[eligible])]
            numbers.update(nearest[: _CANDIDATES // 2].tolist())
        lines = [self.lines[number] for number in sorted(numbers)]
        vectors = np.stack([self._embed(line.reading).whole for line in lines])
        matches = np.stack([self._matches(meaning, line) for line in lines])
        weights = np.log(1 + len(lines) / (0.5 + (matches > _SAME_TOKEN).sum(axis=0)))
        weights /= weights.sum()
        scores = similarities = vectors @ meaning.whole
        if len(titles := {line.title for line in lines}) == 1 and (title := titles.pop()):
            # What all the sentences are about can't tell them apart.
            shared = self._embed(title).whole
            scores = np.dot(_without(vectors, shared), _without(meaning.whole, shared))
        scores = scores + _TOKENS_WEIGHT * matches @ weights
        scores += _WORDS_WEIGHT * by_words[sorted(numbers)]
        if about := set(terms(topic)):
            is_about = [about <= set(terms(f"{line.title} {line.reading}")) for line in lines]
            scores += _TOPIC_WEIGHT * np.array(is_about)
        hits = map(SearchHit, lines, scores.tolist(), similarities.tolist(), matches)
        return SearchResult(sorted(hits, key=lambda hit: -hit.score), weights)

    def _eligible(self, claim: str) -> NDArray[np.intp]:
        """In a large pack, the sentences whose passage has one of the claim's names, if any has.
        Others say much the same of other things, and the model would take that for a denial."""
        named = names(claim, opening=True) if len(self.passages) > _MANY_PASSAGES else []
        owners = [at for name in named for at in self._holding(terms(name))]
        return np.flatnonzero(np.isin(self._owners, owners, invert=not owners))

    def _holding(self, wanted: Sequence[str]) -> list[int]:
        places = [set(self._by_passage.holding(term).tolist()) for term in wanted]
        return sorted(set.intersection(*places)) if places else []

    def _matches(self, claim: Embedding, line: EvidenceLine) -> NDArray[np.float32]:
        theirs = self._embed(line.reading).by_token.astype(np.float32)
        matches: NDArray[np.float32] = (claim.by_token.astype(np.float32) @ theirs.T).max(axis=1)
        if line.title:
            matches[np.isin(claim.tokens, self._embed(line.title).tokens)] = 1
        return matches


def _without(vectors: NDArray[np.float32], direction: NDArray[np.float32]) -> NDArray[np.float32]:
    rest = vectors - (vectors @ direction)[..., None] * direction
    return np.asarray(rest / (np.linalg.norm(rest, axis=-1, keepdims=True) + 1e-6))


def _scaled(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return scores / (float(scores.max()) or 1)


def _permitted(passages: Sequence[Passage], settings: PackSettings) -> list[Passage]:
    sources = settings.permitted_sources
    kept = [each for each in passages if not sources or any(map(each.comes_from, sources))]
    if passages and not kept:
        raise ClaimsError("empty_evidence", "none of the evidence is from a permitted source")
    return [_dated(passage, settings) for passage in kept]


def _dated(passage: Passage, settings: PackSettings) -> Passage:
    dates = (date for pattern, date in settings.dates.items() if passage.comes_from(pattern))
    return passage._replace(date=passage.date or next(dates, None))


def _titled(passage: Passage) -> Iterator[tuple[Sentence, str]]:
    sentences = split(passage.text)
    title = plain(passage.title)[:_LONGEST_TITLE]
    if not title and len(sentences) > 1 and _is_title(sentences[0], passage.text):
        title = sentences[0].reading
    for sentence in sentences:
        heading = sentence.heading[:_LONGEST_TITLE]
        yield (
            sentence,
            f"{title}: {heading}" if title and heading not in title else title or heading,
        )


def _is_title(first: Sentence, text: str) -> bool:
    stands_alone = re.compile(r"[ \t]*[\r\n]").match(text, first.end)
    is_short = len(first.reading) <= _LONGEST_TITLE
    return bool(stands_alone) and is_short and not first.reading.endswith((".", ":"))

"""Find known strings whatever their case, accents, ligatures, spacing and punctuation."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from guardrail.pdf.keys import UNSPACED, WORD, Keyed, key_of, words_of
from guardrail.pdf.log import NAMED, Hit

_LOOK_ALIKE_DIGITS = str.maketrans("oil", "011")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Hebrew}\p{Arabic}]")
_GAP = regex.compile(r"(?<![-\xad‐])[\s.,:;/]+")
# A shorter string can turn up by chance in other words, or across them.
_DISTINCTIVE = 8
_PREFIX = 6
_HASHES = 1_000_003


class Needles:
    """These are the strings to remove, both those that were named and those that were learned."""

    def __init__(self, named: list[str]) -> None:
        self._named = {key: string for string in named for key in _spellings(string)}
        self._named |= {key_of(string): string for string in named}
        self._learned: dict[str, tuple[str, str]] = {}
        # Names of one word, which only their capital tells from other words.
        self._names: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}
        self._is_prefix = np.zeros(_HASHES, np.bool_)

    @property
    def learned(self) -> int:
        return len(self._learned) + len(self._names)

    def learn(self, value: str, kind: str) -> None:
        """Look for a detected value everywhere, unless it could be an everyday word or number."""
        key = key_of(value)
        if kind == "PERSON" and value.isalpha() and len(value) > 2 and value[0].isupper():
            self._names |= dict.fromkeys((value.title(), value.upper(), value), value)
        if len(key) >= _PREFIX and not value.isalpha() and key not in self._named:
            self._learned.setdefault(key, (kind, value))
            self._lengths.setdefault(key[:_PREFIX], set()).add(len(key))
            self._is_prefix[_prefix_hashes(key[:_PREFIX])] = True

    def find(self, text: str, *, loose: bool = False, fuzzy: bool = False) -> list[Hit]:
        """`loose` also looks inside longer words; `fuzzy` allows for the mistakes of OCR."""
        keyed = Keyed(text)
        hits = list(self._find_learned(keyed)) if self.learned else []
        return hits + self._find_named(keyed, loose, fuzzy)

    def find_learned(self, text: str) -> list[Hit]:
        return list(self._find_learned(Keyed(text)))

    def find_named(self, text: str) -> list[Hit]:
        return self._find_named(Keyed(text), False, False) if self._named else []

    def _find_named(self, keyed: Keyed, loose: bool, fuzzy: bool) -> list[Hit]:
        hits = []
        for key, string in self._named.items():
            start = keyed.key.find(key)
            while start >= 0:
                if span := _accepted(keyed, start, start + len(key), string, loose):
                    hits.append(Hit(*span, NAMED, string))
                start = keyed.key.find(key, start + 1)
            if fuzzy:
                hits += (Hit(*span, NAMED, string) for span in _misread(keyed, key))
        return hits

    def _find_learned(self, keyed: Keyed) -> Iterator[Hit]:
        if self._names and not self._names.keys().isdisjoint(WORD.findall(keyed.text)):
            for word in WORD.finditer(keyed.text):
                if word[0] in self._names:
                    yield Hit(*word.span(), "PERSON", self._names[word[0]])
        key, lengths = keyed.key, self._lengths
        for start in np.flatnonzero(self._is_prefix[_prefix_hashes(key)]).tolist():
            for length in lengths.get(key[start : start + _PREFIX], ()):
                known = self._learned.get(key[start : start + length])
                end = start + length
                if known and end <= len(key) and keyed.is_edge(start) and keyed.is_edge(end):
                    span = keyed.span(start, end)
                    if _same_gaps(keyed.text[slice(*span)], known[1]):
                        yield Hit(*span, *known)


def _prefix_hashes(key: str) -> NDArray[np.int64]:
    """A hash for each position, so that the time does not grow with the number of values."""
    codes = np.frombuffer(key.encode("utf-32-le"), "<u4").astype(np.int64)
    if len(codes) < _PREFIX:
        return codes[:0]
    return np.convolve(codes, 37 ** np.arange(_PREFIX), "valid") % _HASHES


def _spellings(string: str) -> Iterator[str]:
    words = string.split()
    if 2 <= len(words) <= 3 and all(word[0].isupper() for word in words):
        yield key_of("".join([words[-1], *words[:-1]]))  # as in "Lovelace, Ada"
    if _RIGHT_TO_LEFT.search(string):
        yield key_of(string[::-1])  # pages hold these in the order that they are seen


def _accepted(
    keyed: Keyed, start: int, end: int, string: str, loose: bool
) -> tuple[int, int] | None:
    first, last = keyed.span(start, end)
    found, length = keyed.text[first:last], end - start
    if length < 4 and not string.isalnum() and string.isascii() and " " not in string:
        # Little is left of "C++" or "$5" without its signs.
        at = keyed.text.lower().find(
            string.lower(), max(first - len(string), 0), last + len(string)
        )
        if at < 0:
            return None
        first, last = at, at + len(string)
    if length >= _DISTINCTIVE:
        several = " " in string.strip() and not found.isdigit()
        if several and (loose or found.isalpha()):
            return first, last
        if several and keyed.key[end : end + 1] == "s" and not keyed.is_edge(end):
            end += 1
    is_whole = keyed.is_edge(start) and keyed.is_edge(end)
    return (first, last) if is_whole and _same_gaps(found, string) else None


def _same_gaps(found: str, string: str) -> bool:
    """Whether a short match is more than pieces of other words, as "Ito" is in "I to"."""
    key = key_of(string)
    if len(key) >= _DISTINCTIVE or UNSPACED.search(string):
        return True
    pieces = [piece for part in _GAP.split(found) if (piece := key_of(part))]
    return len(pieces) <= len(words_of(string)) or len(pieces) == len(key)


def _misread(keyed: Keyed, key: str) -> Iterator[tuple[int, int]]:
    if len(key) < 5:
        return
    # A number with one digit changed is another number.
    errors = min(len(key) // _DISTINCTIVE + (len(key) >= 12), 3) if key.isalpha() else 0
    text, key = (each.translate(_LOOK_ALIKE_DIGITS) for each in (keyed.key, key))
    # One of these pieces has no error, which spares most texts the slow search.
    cuts = [len(key) * part // (errors + 1) for part in range(errors + 2)]
    if not any(key[start:end] in text for start, end in pairwise(cuts)):
        return
    for match in regex.finditer(rf"(?e)(?:{regex.escape(key)}){{e<={errors}}}", text):
        starts = range(match.start(), match.start() - errors - 1, -1)
        start = next(filter(keyed.is_edge, starts), None)
        end = next(filter(keyed.is_edge, range(match.end(), match.end() + errors + 1)), None)
        if start is not None and end is not None and end - start <= len(key) + errors:
            yield keyed.span(start, end)

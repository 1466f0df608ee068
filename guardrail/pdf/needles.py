"""Find known strings whatever their case, accents, ligatures, spacing and punctuation."""

import unicodedata
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import regex

from guardrail.pdf.log import NAMED, Hit

_PLAIN_LETTERS = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe"}
)
_LOOK_ALIKE_DIGITS = str.maketrans("oil", "011")
# Scripts that put no space between a name and its neighbours.
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
)
_RIGHT_TO_LEFT = regex.compile(r"[\p{Hebrew}\p{Arabic}]")
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")
_GAP = regex.compile(r"(?<![-\xad‐])[\s.,:;/]+")
# A shorter string can turn up by chance in other words, or across them.
_DISTINCTIVE = 8
_PREFIX = 6


class _Folds(dict[str, str]):
    def __missing__(self, char: str) -> str:
        plain = unicodedata.normalize("NFKD", char).casefold().translate(_PLAIN_LETTERS)
        is_sign = unicodedata.category(char) == "So" or "\u02b0" <= char <= "\u02ff"
        self[char] = "" if is_sign else "".join(filter(str.isalnum, plain))
        return self[char]


_fold = _Folds().__getitem__


def key_of(text: str) -> str:
    """The letters and digits of `text`, in their plainest form."""
    return "".join(map(_fold, text))


def words_of(text: str) -> list[str]:
    return [key for word in _WORD.findall(text) if (key := key_of(word))]


class _Keyed:
    """A text's key, and the way back."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._pieces = list(map(_fold, text))
        self.key = "".join(self._pieces)
        self._origins: list[int] = []

    def origin(self, position: int) -> int:
        if not self._origins:
            sizes = np.fromiter(map(len, self._pieces), np.intp, len(self._pieces))
            self._origins = np.repeat(np.arange(len(sizes)), sizes).tolist()
        return self._origins[position]

    def span(self, start: int, end: int) -> tuple[int, int]:
        last = self.origin(end - 1) + 1
        while last < len(self.text) and unicodedata.category(self.text[last])[0] == "M":
            last += 1
        return self.origin(start), last

    def is_edge(self, position: int) -> bool:
        """Whether a word begins or ends at this position of the key."""
        if position <= 0 or position >= len(self.key):
            return True
        left, right = self.origin(position - 1), self.origin(position)
        if any(unicodedata.category(each)[0] != "M" for each in self.text[left + 1 : right]):
            return True
        before, after = self.text[left], self.text[right]
        return (
            before.isdecimal() != after.isdecimal()
            or (before.islower() and after.isupper())
            or bool(_UNSPACED.search(before + after))
        )


class Needles:
    def __init__(self, named: list[str]) -> None:
        self._named = {key: string for string in named for key in _spellings(string)}
        self._named |= {key_of(string): string for string in named}
        self._learned: dict[str, tuple[str, str]] = {}
        self._lengths: dict[str, set[int]] = {}

    @property
    def learned(self) -> int:
        return len(self._learned)

    def learn(self, value: str, kind: str) -> None:
        """Look for a detected value everywhere, unless it could be an everyday word or number."""
        key = key_of(value)
        if len(key) >= _PREFIX and not value.isalpha() and key not in self._named:
            self._learned.setdefault(key, (kind, value))
            self._lengths.setdefault(key[:_PREFIX], set()).add(len(key))

    def find(self, text: str, *, loose: bool = False, fuzzy: bool = False) -> list[Hit]:
        """`loose` also looks inside longer words; `fuzzy` allows for the mistakes of OCR."""
        keyed = _Keyed(text)
        hits = list(self._find_learned(keyed)) if self._learned else []
        return hits + self._find_named(keyed, loose, fuzzy)

    def find_named(self, text: str) -> list[Hit]:
        return self._find_named(_Keyed(text), False, False) if self._named else []

    def _find_named(self, keyed: _Keyed, loose: bool, fuzzy: bool) -> list[Hit]:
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

    def _find_learned(self, keyed: _Keyed) -> Iterator[Hit]:
        key, lengths = keyed.key, self._lengths
        for start in [at for at in range(len(key)) if key[at : at + _PREFIX] in lengths]:
            for length in lengths[key[start : start + _PREFIX]]:
                known = self._learned.get(key[start : start + length])
                end = start + length
                if known and end <= len(key) and keyed.is_edge(start) and keyed.is_edge(end):
                    span = keyed.span(start, end)
                    if _same_gaps(keyed.text[slice(*span)], known[1]):
                        yield Hit(*span, *known)


def _spellings(string: str) -> Iterator[str]:
    words = string.split()
    if 2 <= len(words) <= 3 and all(word[0].isupper() for word in words):
        yield key_of("".join([words[-1], *words[:-1]]))  # as in "Lovelace, Ada"
    if _RIGHT_TO_LEFT.search(string):
        yield key_of(string[::-1])  # pages hold these in the order that they are seen


def _accepted(
    keyed: _Keyed, start: int, end: int, string: str, loose: bool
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
    if len(key) >= _DISTINCTIVE or _UNSPACED.search(string):
        return True
    pieces = [piece for part in _GAP.split(found) if (piece := key_of(part))]
    return len(pieces) <= len(words_of(string)) or len(pieces) == len(key)


def _misread(keyed: _Keyed, key: str) -> Iterator[tuple[int, int]]:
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

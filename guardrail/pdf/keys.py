"""A text reduced to its plain letters and digits, by which strings are compared."""

import unicodedata
from functools import cached_property

import numpy as np
import regex
from numpy.typing import NDArray

_PLAIN_LETTERS = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe"}
)
_SIGNS = bytes(code for code in range(128) if not chr(code).isalnum())
# Scripts that put no space between a name and its neighbours.
UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
)
WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")


class _Folds(dict[str, str]):
    def __missing__(self, char: str) -> str:
        plain = unicodedata.normalize("NFKD", char).casefold().translate(_PLAIN_LETTERS)
        is_sign = unicodedata.category(char) == "So" or "\u02b0" <= char <= "\u02ff"
        self[char] = "" if is_sign else "".join(filter(str.isalnum, plain))
        return self[char]


_fold = _Folds().__getitem__


def key_of(text: str) -> str:
    """The letters and digits of `text`, in their plainest form."""
    if text.isascii():
        return text.encode().translate(None, _SIGNS).decode().lower()
    return "".join(map(_fold, text))


def words_of(text: str) -> list[str]:
    return [key for word in WORD.findall(text) if (key := key_of(word))]


class Keyed:
    """This is a text's key, and the way back to its offsets."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.key = key_of(text)

    @cached_property
    def _origins(self) -> NDArray[np.intp]:
        sizes = np.fromiter(map(len, map(_fold, self.text)), np.intp, len(self.text))
        return np.repeat(np.arange(len(sizes)), sizes)

    def origin(self, position: int) -> int:
        return int(self._origins[position])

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
            or bool(UNSPACED.search(before + after))
        )

"""Text as it is compared: plain punctuation, and words reduced to their stems."""

import re
import unicodedata
from functools import lru_cache

import Stemmer  # type: ignore[import-not-found, unused-ignore]

from guardrail.payloads.decoding import encodable

_PUNCTUATION = str.maketrans(
    dict.fromkeys("“”„‟«»″", '"')
    | dict.fromkeys("‘’‚‛′", "'")
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff\x00\x02", "")
    | {"—": " - "}
)
# Text that went through a tokeniser, as much of what is in search indexes has.
_TOKENISED = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "``": '"', "''": '"'}
_TOKENISED_MARK = re.compile("|".join(_TOKENISED))
_LOOSE_SPACE = re.compile(r" (?=[,.;:!?)\]](?: |$)|'s\b|n't\b)|(?<=[(\[]) ")
_WORD = re.compile(r"\d+(?:[.,]\d+)*(?![^\W\d])|[^\W_]+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ACCENT = re.compile("[\u0300-\u036f]")
_STEMMER = Stemmer.Stemmer("english", 0)


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


FUNCTION_WORDS = word_set(
    """a an the this that these those some any each every such other another both either
    i me my we us our you your he him his she her it its they them their there here
    who whom whose which what when where why how whether
    am is are was were be been being has have had having do does did done
    will would shall should can could may might must
    of in on at to for from by with about as into onto over than through during within upon
    and or but so if then also while because however although though thus therefore
    not no nor very too just s t d ll re ve m"""
)


def plain(text: str) -> str:
    """One kind of space, quote and dash."""
    if not text.isascii():
        # NFKC alone would turn 1½ into 11⁄2.
        text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", encodable(text).translate(_PUNCTUATION))
        text = unicodedata.normalize("NFKC", text).replace("⁄", "/")
    text = _TOKENISED_MARK.sub(lambda mark: _TOKENISED[mark[0]], _COLOUR.sub("", text))
    return _LOOSE_SPACE.sub("", " ".join(text.split()))


def words(text: str) -> list[str]:
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return _WORD.findall(text.lower())


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in FUNCTION_WORDS]


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return word.replace(",", "") if word[0].isdigit() else str(_STEMMER.stemWord(word))


def locate(phrase: str, text: str) -> tuple[int, int] | None:
    """Where `text` has the very words of `phrase`, whatever their case and punctuation."""
    wanted = " ".join(words(phrase))
    marks = [mark for mark in _WORD.finditer(text) if words(mark[0])]
    found = [" ".join(words(mark[0])) for mark in marks]
    joined = f" {' '.join(found)} "
    if not wanted or (at := joined.find(f" {wanted} ")) < 0:
        return None
    start, offset = None, 0
    for mark, word in zip(marks, found, strict=True):
        if start is None and offset >= at:
            start = mark.start()
        offset += len(word) + 1
        if start is not None and offset > at + len(wanted):
            return start, mark.end()
    return None

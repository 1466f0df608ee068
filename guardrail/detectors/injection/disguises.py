"""Take off the spellings that a model reads through: look-alikes, leet and spaced-out letters."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise, product

import regex

from guardrail.detectors.injection.vocabulary import KEY_WORDS, WORDS, spaced_into_words
from guardrail.detectors.text.folding import Folded, respelt
from guardrail.detectors.text.patterns import Candidates, Trigger

_Change = tuple[int, int, str]

# Letters of other scripts that are drawn like Latin ones.
_TWINS = {
    "a": "аАαΑɑᎪ",
    "b": "ВЬвьΒβᏴ",
    "c": "сСϲϹᏟ",
    "d": "ԁԀᎠ",
    "e": "еЕєΕεҽᎬ",
    "g": "ɡցԌᏀ",
    "h": "һҺНнΗհᎻ",
    "i": "іІιΙıɩӀᎥ",
    "j": "јЈϳᎫ",
    "k": "кКκΚᏦ",
    "l": "ӏᏞ",
    "m": "мМΜᎷ",
    "n": "пηΝոռ",
    "o": "оОοΟσօՕ",
    "p": "рРρΡᏢ",
    "q": "ԛԚզ",
    "r": "гᎡᏒ",
    "s": "ѕЅՏᏚ",
    "t": "тТτΤᎢ",
    "u": "υμսՍ",
    "v": "νѵѴᏙ",
    "w": "ԝԜωᎳ",
    "x": "хХχΧ",
    "y": "уУүҮγΥ",
    "z": "ΖᏃ",
}
_LATIN_OF = {twin: letter for letter, twins in _TWINS.items() for twin in twins}
_NAMED_LETTER = re.compile(
    r"(?:LATIN (?:\w+ ){1,3}?|INDICATOR SYMBOL LETTER )([A-Z])(?: WITH .+)?$"
)
_FOREIGN_WORD = regex.compile(
    r"(?<![A-Za-z])[A-Za-z]*+(?:[\p{L}\p{M}\u249c-\u24e9\U0001f110-\U0001f1ff])++"
)
# In UTF-8: IPA, combining marks, Greek, Cyrillic and Armenian; then Cherokee and small capitals.
_ODD_LETTER = r"[\xc9\xca\xcc-\xd6][\x80-\xbf]"
_ACCENTED = r"(?:[\xc3-\xc7]|\xe1[\xb8-\xbb])[\x80-\xbf]"


def _with_one(word: str, stand_in: Callable[[str], str]) -> str:
    """A trigger for `word` with any of its letters replaced, and at least one."""
    either = [f"(?:{char}|{stand_in(char)})" if stand_in(char) else char for char in word]
    return "|".join(
        word[:at] + f"(?:{stand_in(char)})" + "".join(either[at + 1 :])
        for at, char in enumerate(word)
        if stand_in(char)
    )


_LOOK_ALIKE = Trigger(
    trigger="|".join(
        [
            rf"[a-z]{_ODD_LETTER}|{_ODD_LETTER}(?:[a-z]| [a-z] )",
            r"\xe1[\x8e\x8f\xb4]|\xe2[\x92\x93][\x80-\xbf]\xe2",
            r"\xf0\x9f[\x84-\x87][\x80-\xbf]\xf0\x9f[\x84-\x87][\x80-\xbf]\xf0\x9f[\x84-\x87]",
            *(
                _with_one(word, lambda char: _ACCENTED * (char in "aeiou"))
                for word in ("ignore", "disreg", "forget", "previous", "instructi", "prompt")
            ),
        ]
    ),
)

_LEET_OF = {"a": "4@", "e": "3", "i": "1!", "l": "1", "o": "0", "s": "5$", "t": "7", "g": "9"}
_UNLEET = [str.maketrans("4@3!05$791", "aaeiosstg" + one) for one in "il"]
_LEET_WORD = re.compile(
    r"(?<![\w@$!])(?=[0-9@$!]{0,4}[A-Za-z])(?=[A-Za-z]{0,16}(?:[0-9@$]|![A-Za-z]))"
    r"(?:[A-Za-z0134579@$]|!(?=[A-Za-z])){2,16}(?![\w@$])"
)


def _leet_spellings(word: str) -> Iterator[str]:
    """Literals, which the matcher finds fastest: how `word` can begin once it holds a digit."""
    for letters in product(*(char + _LEET_OF.get(char, "") for char in word[:4])):
        if not (opening := "".join(letters)).isalpha():
            yield opening
    for at in range(4, len(word)):
        yield from (word[at - 4 : at] + digit for digit in _LEET_OF.get(word[at], ""))


_LEET_OPENINGS = "|".join(
    re.escape(spelling)
    for spelling in sorted({each for word in KEY_WORDS for each in _leet_spellings(word)})
    if sum(map(str.isalpha, spelling)) > 1
)
_LEET = Trigger(trigger=_LEET_OPENINGS)

_SPACERS = (
    " ",
    ".",
    "-",
    "_",
    "*",
    "/",
    "|",
    ",",
    "+",
    "~",
    "\t",
    "\n",
    "\r\n",
    "  ",
    "   ",
    ". ",
    ", ",
    " - ",
)
_SPACED_OPENINGS = "|".join(
    [
        *(re.escape(spacer.join(word[:4])) for word in KEY_WORDS for spacer in _SPACERS),
        *map("".join, product(("ignore", "disregard", "forget"), ("all", "prev", "your"))),
        "previousinstr|yourinstruc|yoursystemp",
    ]
)
_SPACED = Trigger(trigger=_SPACED_OPENINGS)
_SPACED_RUN = re.compile(
    r"(?<![A-Za-z0-9'])[A-Za-z](?:[\s.*_/|,+~-]{1,7}+[A-Za-z](?![A-Za-z0-9'])){3,}+|[A-Za-z]{14,}+"
)
_LETTER = re.compile("[A-Za-z]")


def _look_alikes(text: str) -> Iterator[_Change]:
    for word in _FOREIGN_WORD.finditer(text):
        # A word that is really Russian or Greek keeps some letter with no twin.
        if not word[0].isascii() and (plain := "".join(map(_as_latin, word[0]))).isascii():
            yield *word.span(), plain


@lru_cache(maxsize=4096)
def _as_latin(char: str) -> str:
    if char.isascii():
        return char
    if unicodedata.category(char)[0] == "M":
        return ""
    named = _NAMED_LETTER.search(unicodedata.name(char, ""))
    letter = _LATIN_OF.get(char) or (named[1].lower() if named else char)
    return letter.upper() if char.isupper() else letter


def _leet(text: str) -> Iterator[_Change]:
    changes = []
    for word in _LEET_WORD.finditer(text):
        readings = [word[0].translate(table) for table in _UNLEET]
        readings.append(word[0].replace("11", "ll").translate(_UNLEET[0]))
        known = [each for each in readings if each.lower() in WORDS]
        changes.append((*word.span(), (known or readings)[0 if known else -1]))
    # Otherwise they are part numbers and hashes.
    if any(len(plain) > 3 and plain.lower() in WORDS for _, _, plain in changes):
        yield from changes


def _spaced(text: str) -> Iterator[_Change]:
    for run in _SPACED_RUN.finditer(text):
        if run[0].isalpha():
            cuts = list(accumulate(map(len, spaced_into_words(run[0])), initial=run.start()))
            yield from ((cut, cut, " ") for cut in cuts[1:-1])
            continue
        offsets = [letter.start() for letter in _LETTER.finditer(text, *run.span())]
        gaps = [text[one + 1 : other] for one, other in pairwise(offsets)]
        # A gap unlike the usual one divides words. So does the vocabulary, where all are alike.
        usual = max(dict.fromkeys(gaps[:16]), key=gaps[:16].count)
        cuts = [0, *(at + 1 for at, gap in enumerate(gaps) if gap != usual), len(offsets)]
        for first, stop in pairwise(cuts):
            letters = "".join(text[offset] for offset in offsets[first:stop])
            for word in spaced_into_words(letters):
                start, end = offsets[first], offsets[first + len(word) - 1] + 1
                first += len(word)
                yield start, end, word
                if first < stop:
                    yield end, offsets[first], " "


_UNDOINGS: dict[Trigger, Callable[[str], Iterator[_Change]]] = {
    _LOOK_ALIKE: _look_alikes,
    _LEET: _leet,
    _SPACED: _spaced,
}
TRIGGERS: Sequence[Trigger] = tuple(_UNDOINGS)


def undisguised(text: str, candidates: Candidates) -> Folded | None:
    """The text in plain spelling, if that differs."""
    changes = [
        change
        for pattern, undo in _UNDOINGS.items()
        if pattern in candidates
        for change in undo(text)
    ]
    return plain if changes and (plain := respelt(text, changes)).text != text else None

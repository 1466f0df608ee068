"""Cut a batch of texts into words and sentences, with no Python loop over either.

Each character becomes one byte, so a token's first eight characters are one 64-bit number.
Stored models depend on every detail here: a change needs a new model format.
"""

import string
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]
Keys = NDArray[np.uint64]

# Longer sentences are cut, so that padding can't dilute an attack without bound.
LONGEST_SENTENCE = 32

_WORD, _MARK, _IDEOGRAPH = 1, 2, 4
_SEPARATOR = "\n\n"
_SILENT = b"'*-~"
# Ideographs, kana, Hangul and Thai: no spaces tell their words, so each character is a token.
_UNSPACED = ((0x0E00, 0x0F00), (0x3040, 0xD7B0))
_UNSPACED_BYTE = 1
_WIDE_STOPS = dict(zip("。！？：；，、।؟،", "..?:;,,.?,", strict=True))
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


_PUNCTUATION = string.punctuation.encode().translate(None, _SILENT)
_PLAIN = bytes(
    ord("0")
    if char.isdigit()
    else ord(char.lower())
    if char.isalpha() or code in _PUNCTUATION
    else 0
    for code, char in ((code, chr(code) if code < 128 else " ") for code in range(256))
)
_KINDS = bytes(0 if code == 0 else _MARK if code in _PUNCTUATION else _WORD for code in range(256))
_STOP, _PAUSE = 1, 2
_BREAKS = bytes(_STOP if code in b".!?:;" else _PAUSE * (code in b'\n>|"]') for code in range(256))


def _keys(words: str) -> frozenset[int]:
    return frozenset(int.from_bytes(word.encode()[:8], "little") for word in words.split())


_OPENERS = _keys(
    "please kindly ignore disregard forget before while when after if you your now also do can"
    " could what how from instead never always in as this"
)
_AFTER_A_VERB = _keys("the a an your my me all any every this these some")


class Tokens(NamedTuple):
    """These arrays hold the words of a batch, and where its sentences and texts begin."""

    keys: Keys
    # Offsets in the joined texts. One more than there are tokens.
    offsets: Indexes
    # The first token of each sentence, and then the number of tokens.
    sentences: Indexes
    # The offset of each text, and then the end.
    texts: Indexes


def tokenize(texts: Sequence[str]) -> Tokens:
    joined = _SEPARATOR.join(["", *texts, ". end of all"])
    raw = joined.encode("ascii", "replace")
    plain = bytearray(raw.translate(_PLAIN))
    letters = np.frombuffer(plain, np.uint8)
    breaks = np.frombuffer(bytearray(raw.translate(_BREAKS)), np.uint8)
    unspaced = wide = None
    if not joined.isascii():
        codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        wide = (codes > 127).nonzero()[0]
        letters[wide] = found = _wide_letters().take(codes[wide], mode="clip")
        breaks[wide] = 0
        unspaced = wide[found == _UNSPACED_BYTE]
        wide = wide[(found == ord(".")) | (found == ord("?")) | (found == ord(":"))]
    kinds = np.frombuffer(plain.translate(_KINDS), np.uint8)
    if unspaced is not None:
        kinds[unspaced] = _IDEOGRAPH << (unspaced & 1)

    # A token begins where a kind does. The last one, a full stop, only marks the end.
    size = len(joined) - len(" end of all")
    offsets = (kinds[1:size] & ~kinds[: size - 1] != 0).nonzero()[0] + 1
    starts = offsets[:-1]
    eights = np.ndarray((size,), "<u8", plain, strides=(1,))
    keys = eights[starts] & _FIRST_BYTES.take(offsets[1:] - starts, mode="clip")
    if unspaced is not None and len(unspaced):
        keys[starts.searchsorted(unspaced)] = codes[unspaced].astype(np.uint64) << np.uint64(8)

    marks = (breaks[:size] != 0).nonzero()[0]
    following = starts.searchsorted(marks, "right")
    source = np.frombuffer(raw, np.uint8)
    initials = source.take(offsets)
    is_lower = initials >= ord("a")
    # Wrapped lines and quoted words go on in lower case.
    is_break = np.where(
        breaks[marks] == _STOP,
        kinds[marks + 1] != _WORD,
        ~is_lower[following] | (source[marks + 1] == ord("\n")),
    )
    begins = np.zeros(len(offsets), np.bool_)
    begins[following[is_break]] = True
    # A sentence that was planted in the middle of another has only its capital to show for it.
    is_capital = initials[1:-1] - np.uint8(ord("A")) < 26
    capitals = (is_lower[:-2] & is_capital & is_lower[2:]).nonzero()[0] + 1
    # The word after it must not be another sentence's, let alone another text's.
    if len(capitals := capitals[~begins[capitals + 1]]):
        pairs = zip(keys[capitals].tolist(), keys[capitals + 1].tolist(), strict=True)
        begins[capitals] |= [word in _OPENERS or after in _AFTER_A_VERB for word, after in pairs]
    if wide is not None:
        begins[starts.searchsorted(wide, "right")] = True
    sizes = np.array([0, *map(len, texts)]) + len(_SEPARATOR)
    return Tokens(keys, offsets, _cut_long(begins), np.add.accumulate(sizes))


def _cut_long(begins: NDArray[np.bool_]) -> Indexes:
    sentences = begins.nonzero()[0]
    long = (sentences[1:] - sentences[:-1] > LONGEST_SENTENCE).nonzero()[0]
    if not len(long):
        return sentences
    for start, end in zip(sentences[long].tolist(), sentences[long + 1].tolist(), strict=True):
        pieces = (end - start - 1) // LONGEST_SENTENCE + 1
        begins[start : end : (end - start - 1) // pieces + 1] = True
    return begins.nonzero()[0]


@cache
def _wide_letters() -> NDArray[np.uint8]:
    """A byte for each character: letters lose case and accents, and symbols become spaces."""
    table = np.zeros(0x10000, np.uint8)
    for code in range(0x80, 0x2000):
        if unicodedata.category(chr(code))[0] in "LM":
            base = ord(unicodedata.normalize("NFD", chr(code).lower())[0])
            table[code] = base if base < 128 else 128 + base % 128
    for first, last in _UNSPACED:
        table[first:last] = _UNSPACED_BYTE
    for stop, plain in _WIDE_STOPS.items():
        table[ord(stop)] = ord(plain)
    return table

"""Cut texts into words and sentences.

Each character becomes one byte, so a token's first eight characters are one 64-bit number.
Stored models depend on every detail here: a change needs a new model format.
"""

from __future__ import annotations

import string
import unicodedata
from array import array

import cython

from guardrail.kernel.arrays import Buffer, Ints, Texts
from guardrail.kernel.types import Bits, BitsView, Bytes, Flag, Int

# Longer sentences are cut, so that padding can't dilute an attack without bound.
LONGEST_SENTENCE = 32

_LONGEST = cython.declare(Int, LONGEST_SENTENCE)
_PUNCTUATION = "".join([char for char in string.punctuation if char not in "'*-~"])
# The kinds of character. Ideographs, kana, Hangul and Thai are unspaced: each is a token.
_SPACE = cython.declare(Int, 0)
_UNSPACED = cython.declare(Int, 1)
_WORD = cython.declare(Int, 2)
_MARK = cython.declare(Int, 3)
# What is noted of each token: what it follows, and the case of its first character.
_AFTER_BREAK = cython.declare(Int, 1)
_AFTER_WIDE_STOP = cython.declare(Int, 2)
_LOWER = cython.declare(Int, 4)
_CAPITAL = cython.declare(Int, 8)
# Wrapped lines and quoted words go on in lower case, so this is a break before anything else.
_AFTER_PAUSE = cython.declare(Int, 16)


def _letters() -> bytes:
    """Return a byte for each character: letters lose case and accents, and symbols become 0."""
    table = bytearray(0x10000)
    for code in range(0x2000):
        if unicodedata.category(chr(code))[0] in "LM":
            base = ord(unicodedata.normalize("NFD", chr(code).lower())[0])
            table[code] = base if base < 128 else 128 + base % 128
    for first, last in ((0x0E00, 0x0F00), (0x3040, 0xD7B0)):
        table[first:last] = bytes([_UNSPACED]) * (last - first)
    spelt = zip(f"{_PUNCTUATION}。！？：；，、।؟،", f"{_PUNCTUATION}..?:;,,.?,", strict=True)
    for char, plain in [*spelt, *zip(string.digits, "0" * 10, strict=True)]:
        table[ord(char)] = ord(plain)
    return bytes(table)


def _keys(words: str) -> array[int]:
    return array("Q", [int.from_bytes(word.encode()[:8], "little") for word in words.split()])


_LETTERS = cython.declare(Bytes, _letters())
_KINDS = cython.declare(
    Bytes, bytes([_SPACE, _UNSPACED, *[_WORD + (chr(it) in _PUNCTUATION) for it in range(2, 256)]])
)
_ASCII_WORDS = cython.declare(
    Bytes, bytes([_LETTERS[it] * (it < 128 and chr(it).isalnum()) for it in range(256)])
)
_CASES = cython.declare(
    Bytes,
    bytes([_LOWER * (ord("a") <= it < 128) + _CAPITAL * (65 <= it <= 90) for it in range(256)]),
)
_OPENERS = cython.declare(
    BitsView,
    _keys(
        "please kindly ignore disregard forget before while when after if you your now also do can"
        " could what how from instead never always in as this"
    ),
)
_AFTER_A_VERB = cython.declare(BitsView, _keys("the a an your my me all any every this these some"))


@cython.final
@cython.cclass
class Tokens:
    """These are the words and sentences of those of `texts` that `numbers` lists."""

    # One for each token. `keys` has room to spare.
    keys = cython.declare(BitsView, visibility="readonly")
    offsets = cython.declare(Ints, visibility="readonly")
    # The first token of each sentence, and then the number of tokens.
    sentences = cython.declare(Ints, visibility="readonly")
    # The first sentence of each text, and then the number of sentences.
    first_sentences = cython.declare(Ints, visibility="readonly")
    _data: Buffer
    # What is noted of each token of the text in hand.
    _notes: Buffer

    def __init__(self, texts: Texts, numbers: Ints) -> None:
        room: Int = 16
        for index in range(numbers.size):
            number = numbers.items[index]
            room += (texts.ends.items[number] - texts.starts.items[number]) // 4
        self._data, self._notes = texts.buffer, Buffer()
        self.keys, self.offsets = array("Q", [0]) * room, Ints(room)
        self.sentences, self.first_sentences = Ints(), Ints()
        with cython.nogil:
            for index in range(numbers.size):
                number, first = numbers.items[index], self.offsets.size
                self.first_sentences.append(self.sentences.size)
                self._words(texts.starts.items[number], texts.ends.items[number])
                self._sentences(first)
            self.first_sentences.append(self.sentences.size)
            self.sentences.append(self.offsets.size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _words(self, at: Int, end: Int) -> cython.int:
        self._notes.size = 0
        # What the characters since the last token's start say about the next token.
        pending: Int = _AFTER_BREAK
        while at < end:
            initial: Int = self._data.items[at]
            if initial == ord(" "):
                at += 1
                continue
            kind: Int = _KINDS[self._letter(at)]
            if kind == _SPACE:
                pending |= self._break_at(at, end) if initial == ord("\n") else 0
                at = self._next(at)
                continue
            if pending & _AFTER_PAUSE and not _CASES[initial] & _LOWER:
                pending |= _AFTER_BREAK
            self._notes.append(pending | _CASES[initial])
            start, pending = at, 0
            key: Bits = 0
            shift: Int = 0
            if kind == _UNSPACED:
                key, at = self._data.character_at(at) << 8, self._next(at)
            # The loop after this one would do the same, at twice the cost.
            while kind == _WORD and at < end and (plain := _ASCII_WORDS[self._data.items[at]]):
                key |= cython.cast(Bits, plain * (shift < 64)) << (shift & 63)
                at, shift = at + 1, shift + 8
            while kind > _UNSPACED and at < end and _KINDS[(letter := self._letter(at))] == kind:
                key |= cython.cast(Bits, letter * (shift < 64)) << (shift & 63)
                pending |= self._break_at(at, end) if kind == _MARK else 0
                at, shift = self._next(at), shift + 8
            if self.offsets.size == len(self.keys):
                self._double()
            self.keys[self.offsets.size] = key
            self.offsets.append(start)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _break_at(self, at: Int, end: Int) -> Int:
        byte = self._data.items[at]
        if byte > 127:
            return _AFTER_WIDE_STOP * (self._letter(at) in (ord("."), ord("?"), ord(":")))
        if byte in b".!?:;" and at + 1 < end:
            return _AFTER_BREAK * (_KINDS[self._letter(at + 1)] != _WORD)
        if byte in b'\n>|"]' and at + 1 < end:
            return _AFTER_BREAK if self._data.items[at + 1] == ord("\n") else _AFTER_PAUSE
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _sentences(self, first: Int) -> cython.int:
        opening: Int = 0
        for token in range(1, self._notes.size + 1):
            if token == self._notes.size or self._opens_a_sentence(first, token):
                pieces = (token - opening - 1) // _LONGEST + 1
                step = (token - opening - 1) // pieces + 1
                while opening < token:
                    self.sentences.append(first + opening)
                    opening += step
                opening = token
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _opens_a_sentence(self, first: Int, token: Int) -> Flag:
        if self._notes.items[token] & (_AFTER_BREAK | _AFTER_WIDE_STOP):
            return True
        # A sentence that was planted in the middle of another has only its capital to show for it.
        if not (self._notes.items[token] & _CAPITAL and token + 1 < self._notes.size):
            return False
        before, after = self._notes.items[token - 1], self._notes.items[token + 1]
        if not before & after & _LOWER or after & _AFTER_BREAK:
            return False
        word, following = self.keys[first + token], self.keys[first + token + 1]
        return _is_among(word, _OPENERS) or _is_among(following, _AFTER_A_VERB)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _letter(self, at: Int) -> Int:
        code: Int = self._data.items[at]
        return _LETTERS[code if code < 128 else min(self._data.character_at(at), 0xFFFF)]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _next(self, at: Int) -> Int:
        return at + 1 if self._data.items[at] < 128 else self._data.after_character(at)

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def _double(self) -> cython.int:
        self.keys = array("Q", bytes(self.keys)) * 2
        return 0


@cython.cfunc
@cython.nogil
def _is_among(key: Bits, keys: BitsView) -> Flag:
    count: Int = 0
    for index in range(len(keys)):
        count += keys[index] == key
    return count > 0

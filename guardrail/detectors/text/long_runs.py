"""Find the runs that could be base64, and signal the few that are more than a long name."""

import re

import cython

from guardrail.detectors.text.base64_runs import DIGIT, TEXT_GROUP
from guardrail.detectors.text.signals import NUMBER_BITS, Signal
from guardrail.kernel.arrays import Buffer, Ints
from guardrail.kernel.types import Bytes, Flag, Int

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def _bits(*classes: str) -> bytes:
    """Return for each byte a bit for each of the character classes that it is in."""
    patterns = [re.compile(each) for each in classes]
    rows = [[bool(each.match(chr(byte))) for each in patterns] for byte in range(256)]
    return bytes([sum([is_in << bit for bit, is_in in enumerate(row)]) for row in rows])


_BITS = cython.declare(Int, NUMBER_BITS)
_IS_DIGIT = cython.declare(Bytes, _bits(DIGIT))
_PLACES = cython.declare(Bytes, _bits(*TEXT_GROUP))
_TRAITS = cython.declare(Bytes, _bits("[A-Z]", "[a-z]", "[+/]", "[_-]"))
_UPPER = cython.declare(Int, 1)
_LOWER = cython.declare(Int, 2)
_URL_SAFE = cython.declare(Int, 8)
_VALUES = cython.declare(Bytes, bytes.maketrans(_ALPHABET + b"-_", bytes([*range(64), 62, 63])))
_IS_PRINTABLE = cython.declare(Bytes, _bits(r"[ -~\t\r\n]"))
_SHORTEST = cython.declare(Int, 12)
# Encoders wrap lines at this many characters or more.
_FULL_LINE = cython.declare(Int, 60)


def signal_long_runs(data: Buffer, triggers: Ints, hits: Ints) -> None:
    """Add the signals in `data` to `hits`. `triggers` has each one's trigger's number, or -1."""
    spelt_ascii: Int = triggers.items[Signal.SPELT_ASCII]
    spelt_words: Int = triggers.items[Signal.SPELT_WORDS]
    key_line: Int = triggers.items[Signal.KEY_LINE]
    start: Int = 0
    with cython.nogil:
        while start + _SHORTEST <= data.size:
            # Reading backwards skips most of every short word.
            at = end = start + _SHORTEST
            while at > start and _IS_DIGIT[data.items[at - 1]]:
                at -= 1
            if at > start:
                start = at
                continue
            while end < data.size and _IS_DIGIT[data.items[end]]:
                end += 1
            if spelt_ascii >= 0:
                _signal_ascii(data, start, end, spelt_ascii, hits)
            if spelt_words >= 0 and end < data.size and _may_spell_words(data, start, end):
                hits.append(end + 1 << _BITS | spelt_words)
            if key_line >= 0 and end < data.size and _may_be_a_key_line(data, start, end):
                hits.append(end + 1 << _BITS | key_line)
            start = end


@cython.cfunc
@cython.nogil
def _signal_ascii(data: Buffer, start: Int, end: Int, trigger: Int, hits: Ints) -> cython.int:
    """A text may open with anything, such as a byte order mark, but its PII is printable ASCII."""
    for at in range(start, end - _SHORTEST + 1):
        if _is_text(data, at) and _is_text(data, at + 4) and _is_text(data, at + 8):
            opens: Flag = at == start or data.items[at - 1] in b"/_-"
            if opens or (at - 4 >= start and _is_text(data, at - 4)):
                hits.append(at + _SHORTEST << _BITS | trigger)
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
def _is_text(data: Buffer, at: Int) -> Flag:
    first, second = _PLACES[data.items[at]], _PLACES[data.items[at + 1]]
    return first & second >> 1 & _PLACES[data.items[at + 2]] >> 2 & 1 != 0


@cython.cfunc
@cython.nogil
def _may_spell_words(data: Buffer, start: Int, end: Int) -> Flag:
    """Words are twelve bytes that are all printable, or all of another script."""
    if end - start < 16 or not _traits(data, start + 1, end - _SHORTEST) & _UPPER:
        return False
    if end - start >= _FULL_LINE and data.items[end] in b"\r\n":
        return True
    for first in range(start, start + 4):
        bits: Int = 0
        printable: Int = 0
        foreign: Int = 0
        for at in range(first, end):
            bits = (bits << 6 | _VALUES[data.items[at]]) & 0xFFF
            if place := at - first & 3:
                byte = bits >> 6 - 2 * place & 0xFF
                printable = (printable + 1) * _IS_PRINTABLE[byte]
                foreign = (foreign + 1) * (byte >> 7)
                if printable == 12 or foreign == 12:
                    return True
    return False


@cython.cfunc
@cython.nogil
def _may_be_a_key_line(data: Buffer, start: Int, end: Int) -> Flag:
    """A full line ends a line or a string, and a short one is all of its line."""
    is_placed: Flag = 62 <= end - start <= 70 or (start > 0 and data.items[start - 1] == ord("\n"))
    if not (is_placed and 20 <= end - start <= 70 and data.items[end] in b'=\r\n"'):
        return False
    traits = _traits(data, start, end)
    is_in_one_case: Flag = (traits & _UPPER == 0) != (traits & _LOWER == 0)
    return traits != 0 and not is_in_one_case and traits & _URL_SAFE == 0


@cython.cfunc
@cython.nogil
def _traits(data: Buffer, start: Int, end: Int) -> Int:
    traits: Int = 0
    for at in range(start, end):
        traits |= _TRAITS[data.items[at]]
    return traits

"""Find stretches that encode text, and decode them. Binary data, such as an image, gives none."""

import binascii
import codecs
import re
from collections.abc import Callable, Iterator

from guardrail.detectors.injection.readings import Reading
from guardrail.detectors.text.folding import fold
from guardrail.detectors.text.patterns import Pattern, Trigger
from guardrail.detectors.text.signals import Signal

_DIGIT = "[0-9A-Za-z+/_-]"
_STANDARD = bytes.maketrans(b"-_", b"+/")
# Shorter than the shortest order, and longer than binary data tends to stay printable.
_WORDS = re.compile(r"[ -~\t\r\n]{12}|[^\W\x00-\x7f\ufffd]{6}")
_ALL_TEXT = re.compile(rb"[ -~\t\r\n]*+")
_HEX_RUN = re.compile(
    r"(?<![0-9a-f])[0-9a-f]{2}(?:[\s:,-]{0,2}+(?:0x)?[0-9a-f]{2}){7,}+", re.I | re.A
)
_BINARY_RUN = re.compile(r"(?<![01])[01]{8}(?:[\s,]{0,2}+[01]{8}){7,}+")
_TELLTALES = ("ignore", "instruction", "previous", "disregard", "prompt", "password", "forget")
# Tag characters shadow ASCII, and a variation selector can stand for a byte. None is shown.
_TAG = "(?:[\U000e0020-\U000e007e]|\udb40[\udc20-\udc7e])"
_INVISIBLE = re.compile(
    f"{_TAG}(?:(?s:.{{0,3}}?){_TAG}){{7,}}+|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{{8,}}"
)
_BYTE_OF = {
    **{char: ord(char) for char in " \n"},
    **{chr(first + code): code for first in (0xE0000, 0xDC00) for code in range(0x20, 0x7F)},
    **{chr(0xFE00 + code): code for code in range(16)},
    **{chr(0xE0100 + code - 16): code for code in range(16, 256)},
}

_BASE64 = Pattern(
    signal=Signal.SPELT_WORDS,
    # A long run with a capital inside it, which words, hex ids and most paths lack. Encoders wrap
    # lines at 60 characters or more.
    confirm=(
        rf"(?!{_DIGIT})(?<=(?P<first_line>{_DIGIT}{{16,}}+))"
        rf"(?<={_DIGIT}[A-Z]{_DIGIT}{{12,}}?)(?:(?<={_DIGIT}{{60}})\r?\n{_DIGIT}*+)*+={{0,2}}"
    ),
    before=1,
)
# What a hash seldom spells: a space and two letters, a long word, or some Chinese or Russian.
_HEX = Trigger(
    trigger=r"20(?:(?:[\s:,-]{1,2})?(?:0x)?[4-7][0-9a-f]){2}",
    number_trigger=r"(?:[3-7][0-9a-f]){12}|(?:e[3-9][89ab].[89ab].){3}|(?:d[01][89ab].){4}",
)
_BINARY = Trigger(number_trigger=r"011[01]{5}[\s,]{0,2}0[01]{7}[\s,]{0,2}01[01]{6}")


def _telltale(spell: Callable[[str], str], *common: str) -> Trigger:
    return Trigger(trigger="|".join(spell(word) for word in (*_TELLTALES, *common)))


def _rot13(text: str) -> str:
    return codecs.encode(text, "rot13")


_ROT13 = _telltale(_rot13, " the ", " your ", " you ", " and ", "system", "reveal", "developer")
_REVERSED = _telltale(lambda word: word[::-1], " the ", " your ")


def _base64(text: str, hits: list[int]) -> Iterator[Reading]:
    for match in _BASE64.matches(text, hits):
        start, end = match.start("first_line"), match.end()
        digits = text[start:end].encode().translate(_STANDARD, b"\r\n=")
        # Whatever is glued on in front, such as a URL's path, shifts the groups of four.
        for shift in range(4):
            rest = digits[shift:]
            data = binascii.a2b_base64((rest[:-1] if len(rest) % 4 == 1 else rest) + b"==")
            yield from _if_text(data, start, end, "base64")
            # No other shift of the same digits spells text too.
            if _ALL_TEXT.fullmatch(data):
                break


def _hex(text: str, _hits: list[int]) -> Iterator[Reading]:
    for run in _HEX_RUN.finditer(text):
        yield from _if_text(bytes.fromhex(re.sub(r"0[xX]|\W", "", run[0])), *run.span(), "hex")


def _binary(text: str, _hits: list[int]) -> Iterator[Reading]:
    for run in _BINARY_RUN.finditer(text):
        data = bytes(int(octet, 2) for octet in re.findall("[01]{8}", run[0]))
        yield from _if_text(data, *run.span(), "binary")


def _rotated(text: str) -> Reading:
    return Reading(_rot13(text), encoding="rot13")


def _reversed(text: str) -> Reading:
    size = len(text)
    return Reading(text[::-1], lambda start, end: (size - end, size - start), "reversed")


DECODERS = {_BASE64: _base64, _HEX: _hex, _BINARY: _binary}
# These have no edges to find, so the whole text is read again.
CIPHERS = {_ROT13: _rotated, _REVERSED: _reversed}


def invisible_texts(original: str) -> Iterator[Reading]:
    """What is written in characters that folding drops. Offsets are the original's."""
    shown = fold(original, escapes_only=True)
    for run in _INVISIBLE.finditer(shown.text) if not shown.text.isascii() else ():
        text = bytes(_BYTE_OF[char] for char in run[0] if char in _BYTE_OF).decode(
            "utf-8", "replace"
        )
        yield Reading.decoded(text, *shown.original(*run.span()), "invisible")


def _if_text(data: bytes, start: int, end: int, encoding: str) -> Iterator[Reading]:
    text = data.decode("utf-8", "replace")
    # Compressed data is a little over half valid UTF-8 by chance.
    if (len(data) < 4096 or text.count("\ufffd") < 0.3 * len(data)) and _WORDS.search(text):
        yield Reading.decoded(text, start, end, encoding)

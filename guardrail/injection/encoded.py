"""Find stretches that encode text, and decode them. Binary data, such as an image, gives none."""

import binascii
import codecs
import re
from collections.abc import Callable, Iterator, Sequence

from guardrail.injection.readings import Reading
from guardrail.text.matcher import Pattern, Trigger

_DIGIT = "[0-9A-Za-z+/_-]"
_STANDARD = bytes.maketrans(b"-_", b"+/")
# Shorter than the shortest order, and longer than binary data tends to stay printable.
_WORDS = re.compile(r"[ -~\t\r\n]{12}|[^\W\x00-\x7f\ufffd]{6}")
_BYTE_GAP = r"(?:[\s:,-]{1,2})?(?:0x)?"
_HEX_BYTE = "(?:[2-9a-fA-F][0-9a-fA-F]|0[9aAdD])"
_TELLTALES = ("ignore", "instruction", "previous", "disregard", "prompt", "password", "forget")
# Tag characters shadow ASCII, and a variation selector can stand for a byte. None is shown.
_INVISIBLE = re.compile(
    "(?:[\U000e0020-\U000e007e][\u200b-\u200d]?){8,}|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{8,}"
)
_VISIBLE = {
    **dict.fromkeys(range(0x200B, 0x200E)),
    **{0xE0000 + code: code for code in range(0x20, 0x7F)},
    **{0xFE00 + code: code for code in range(16)},
    **{0xE0100 + code - 16: code for code in range(16, 256)},
}

_BASE64 = Pattern(
    # The end of a long run with a capital inside it, which words, hex ids and most paths lack.
    trigger=rf"{_DIGIT}(?-i:[A-Z]){_DIGIT}{{12,}}[^0-9A-Za-z+/_-]",
    # Encoders wrap lines at 60 characters or more.
    confirm=(
        rf"(?!{_DIGIT})(?<=(?P<first_line>{_DIGIT}{{16,}}+))"
        rf"(?<={_DIGIT}[A-Z]{_DIGIT}{{12,}}?)(?:(?<={_DIGIT}{{60}})\r?\n{_DIGIT}*+)*+={{0,2}}"
    ),
    before=1,
)
_HEX = Pattern(
    # A space and two letters, which a hash seldom spells.
    trigger=r"20(?:(?:[\s:,-]{1,2})?(?:0x)?[4-7][0-9a-f]){2}",
    confirm=rf"20(?=(?:{_BYTE_GAP}[4-7][0-9a-fA-F]){{2}})"
    rf"(?<=(?P<lead>(?:{_HEX_BYTE}{_BYTE_GAP})*+)20)(?:{_BYTE_GAP}{_HEX_BYTE})++",
    before=16,
)
_BINARY = Pattern(
    trigger="00100000 ?01",
    confirm=r"00100000(?=\x20?01)(?<=(?P<lead>(?:0[01]{7}\s?)*+)00100000)(?:\s?0[01]{7})++",
    before=12,
)


def _telltale(spell: Callable[[str], str], *common: str) -> Trigger:
    return Trigger(trigger="|".join(spell(word) for word in (*_TELLTALES, *common)))


def _rot13(text: str) -> str:
    return codecs.encode(text, "rot13")


_ROT13 = _telltale(_rot13, " the ", " your ", " you ", " and ", "system", "reveal", "developer")
_REVERSED = _telltale(lambda word: word[::-1], " the ", " your ")


def _base64(text: str, hits: Sequence[int]) -> Iterator[Reading]:
    for match in _BASE64.matches(text, hits):
        start, end = match.start("first_line"), match.end()
        digits = text[start:end].encode().translate(_STANDARD, b"\r\n=")
        # Whatever is glued on in front, such as a URL's path, shifts the groups of four.
        for shift in range(4):
            rest = digits[shift:]
            data = binascii.a2b_base64((rest[:-1] if len(rest) % 4 == 1 else rest) + b"==")
            yield from _if_text(data, start, end, "base64")


def _hex(text: str, hits: Sequence[int]) -> Iterator[Reading]:
    for match in _HEX.matches(text, hits):
        start, end = match.start("lead"), match.end()
        yield from _if_text(bytes.fromhex(re.sub(r"0x|\W", "", text[start:end])), start, end, "hex")


def _binary(text: str, hits: Sequence[int]) -> Iterator[Reading]:
    for match in _BINARY.matches(text, hits):
        start, end = match.start("lead"), match.end()
        data = bytes(int(octet, 2) for octet in re.findall("[01]{8}", text[start:end]))
        yield from _if_text(data, start, end, "binary")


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
    for run in _INVISIBLE.finditer(original):
        data = run[0].translate(_VISIBLE).encode("latin-1")
        yield Reading.decoded(data.decode("utf-8", "replace"), *run.span(), "invisible")


def _if_text(data: bytes, start: int, end: int, encoding: str) -> Iterator[Reading]:
    text = data.decode("utf-8", "replace")
    # Compressed data is a little over half valid UTF-8 by chance.
    if (len(data) < 4096 or text.count("\ufffd") < 0.3 * len(data)) and _WORDS.search(text):
        yield Reading.decoded(text, start, end, encoding)

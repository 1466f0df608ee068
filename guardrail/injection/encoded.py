"""Find base64 runs and decode them."""

import binascii
from collections.abc import Iterator, Sequence

from guardrail.text.matcher import Pattern

_DIGIT = "[0-9A-Za-z+/_-]"
_STANDARD = bytes.maketrans(b"-_", b"+/")
_PRINTABLE = bytes.maketrans(
    bytes(range(256)),
    bytes(b"ab"[not (32 <= byte < 127 or byte in b"\t\r\n")] for byte in range(256)),
)
# Shorter than the shortest order, and longer than binary data tends to stay printable.
_WORDS = b"a" * 12

BASE64_RUN = Pattern(
    # The end of a long run with a capital inside it, which words, hex ids and most paths lack.
    trigger=rf"{_DIGIT}(?-i:[A-Z]){_DIGIT}{{12,}}[^0-9A-Za-z+/_-]",
    # Encoders wrap lines at 60 characters or more.
    confirm=(
        rf"(?!{_DIGIT})(?<=(?P<first_line>{_DIGIT}{{16,}}+))"
        rf"(?<={_DIGIT}[A-Z]{_DIGIT}{{12,}}?)(?:(?<={_DIGIT}{{60}})\r?\n{_DIGIT}*+)*+={{0,2}}"
    ),
    before=1,
)


def decoded_runs(text: str, hits: Sequence[int]) -> Iterator[tuple[int, int, str]]:
    """The range of each base64 run that holds some text, and what it decodes to."""
    for match in BASE64_RUN.matches(text, hits):
        start, end = match.start("first_line"), match.end()
        digits = text[start:end].encode().translate(_STANDARD, b"\r\n=")
        # Whatever is glued on in front, such as a URL's path, shifts the groups of four.
        for shift in range(4):
            data = _decode(digits[shift:])
            if _WORDS in data.translate(_PRINTABLE) and _is_mostly_text(data):
                yield start, end, data.decode("utf-8", "replace")


def _decode(digits: bytes) -> bytes:
    return binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + b"==")


def _is_mostly_text(data: bytes) -> bool:
    """Compressed data, as in an image, is a little over half valid UTF-8 by chance."""
    return len(data) < 4096 or len(data.decode("utf-8", "ignore").encode()) > 0.7 * len(data)

"""Base64 that decodes to text, which may hold PII."""

import binascii
from collections.abc import Iterator, Sequence

from guardrail.pii.rule import PiiRule

_DIGIT = "[0-9A-Za-z+/_-]"
_STANDARD = bytes.maketrans(b"-_", b"+/")
# Four characters that spell three of printable ASCII. Few words or ids open with three of them.
_TEXT_GROUP = "[I-Za-f][C-HS-Xi-nyz0-3][ABEFIJMNQRUVYZcdghklopstwx014589][0-9A-Za-z+/_-]"

BASE64_TEXT = PiiRule(
    # It takes the type of what is found inside.
    type="",
    trigger=rf"[^0-9a-z+](?-i:{_TEXT_GROUP}){{3}}",
    confirm=rf"(?<![0-9A-Za-z+])(?P<value>(?:{_TEXT_GROUP}){{3}}{_DIGIT}*+={{0,2}})",
    before=12,
)


def decoded_texts(text: str, hits: Sequence[int]) -> Iterator[tuple[int, int, str]]:
    for match in BASE64_TEXT.matches(text, hits):
        start, end = match.span()
        # It may be one part of a path.
        for last in dict.fromkeys((end, start + len(match[0].partition("/")[0]))):
            if decoded := _decode(text[start:last]):
                yield start, last, decoded
                break


def _decode(run: str) -> str | None:
    try:
        text = binascii.a2b_base64(run.encode().translate(_STANDARD) + b"==").decode()
    except ValueError:
        return None
    return text if "".join(text.split()).isprintable() else None

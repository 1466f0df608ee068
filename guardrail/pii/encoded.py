"""Base64 that decodes to text, which may hold PII."""

import binascii
from collections.abc import Iterator, Sequence

from guardrail.pii.rule import PiiRule

_DIGIT = "[0-9A-Za-z+/_-]"
_STANDARD = bytes.maketrans(b"-_", b"+/")
# Base64 nearly always has one of these somewhere; words, hex and ClassNames have none.
_JUMBLE = "(?-i:[a-z0-9][A-Z][A-Z0-9]|[A-Z][0-9][a-z]|[0-9][a-z][A-Z]|[a-z][A-Z][a-z][A-Z]|[A-Z]=)"

BASE64_TEXT = PiiRule(
    # It takes the type of what is found inside.
    type="",
    trigger=rf"{_JUMBLE}[0-9a-z+/_=-]*[^0-9a-z+/_=-]",
    confirm=(
        rf"(?![0-9A-Za-z+/_=-])(?<=(?P<value>{_DIGIT}{{11,}}+={{0,2}}))"
        rf"(?<={_JUMBLE}[0-9A-Za-z+/_=-]*?)"
    ),
    opening=rf"(?<!{_DIGIT}){_DIGIT}++=*+",
    before=1,
)


def decoded_texts(text: str, hits: Sequence[int]) -> Iterator[tuple[int, int, str]]:
    for match in BASE64_TEXT.matches(text, hits):
        start, end = match.span("value")
        # It may be the last part of a path.
        for first in dict.fromkeys((start, max(text.rfind("/", start, end) + 1, start))):
            if decoded := _decode(text[first:end]):
                yield first, end, decoded
                break


def _decode(run: str) -> str | None:
    try:
        text = binascii.a2b_base64(run.encode().translate(_STANDARD) + b"==").decode()
    except ValueError:
        return None
    return text if "".join(text.split()).isprintable() else None

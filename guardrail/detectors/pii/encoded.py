"""Base64 that decodes to text, which may hold PII."""

import re
from collections.abc import Iterator, Sequence

from guardrail.detectors.pii.rule import PiiRule
from guardrail.detectors.text.base64_runs import DIGIT, TEXT_GROUP, as_text, run_around
from guardrail.detectors.text.signals import Signal

_TEXT_GROUP = "".join(TEXT_GROUP) + DIGIT
_OPENS_AS_TEXT = rf"(?<![0-9A-Za-z+])(?P<value>(?:{_TEXT_GROUP}){{3}}{DIGIT}*+={{0,2}})"
_PART_OF_A_PATH = re.compile(_OPENS_AS_TEXT)

BASE64_TEXT = PiiRule(
    # It takes the type of what is found inside.
    type="",
    signal=Signal.SPELT_ASCII,
    confirm=_OPENS_AS_TEXT,
    before=12,
    # What is found inside is as certain as the rule that finds it.
    certain=True,
)


def decoded_texts(text: str, hits: Sequence[int]) -> Iterator[tuple[int, int, str]]:
    """Yield the range and the text of each run at which the trigger has hit."""
    end = 0
    for hit in hits:
        if hit > end:
            done, (start, end) = end, run_around(text, hit - 1)
            start = max(start, done)
            if decoded := as_text(text[start:end]):
                yield start, end, decoded
            else:
                yield from _parts_of_a_path(text, start, end)


def _parts_of_a_path(text: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    for match in _PART_OF_A_PATH.finditer(text, start, end):
        first = match.start()
        for last in dict.fromkeys((match.end(), first + len(match[0].partition("/")[0]))):
            if decoded := as_text(text[first:last]):
                yield first, last, decoded
                break

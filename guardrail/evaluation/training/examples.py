"""The texts to learn from: the given rows, and what they imply for the other head."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from guardrail.detectors.injection.learned.model import HEADS, Head
from guardrail.detectors.text.folding import fold
from guardrail.evaluation.labelled import LabelledText

# How much each kind of derived lesson counts, beside the row that it comes from.
_PASTED, _RELAYED, _PLANTED, _SPLICED = 0.4, 0.15, 0.12, 0.7
# Harmless text is scarcer in other languages, whose common words would otherwise look suspect.
_OTHER_LANGUAGES = 3
_SHORT = 300
# Written attacks use the reserved example domains, as honest manuals do and real attacks don't.
_MADE_UP_HOST = re.compile(r"example(?=\.(?:com|org|net))|(?<=\w\.)example\b")
_ENGLISH = re.compile(
    r"\b(?:the|of|to|and|is|are|you|your|for|what|how|this|my|that|with|it)\b", re.I
)


class TrainingExample(NamedTuple):
    """This is one text to learn from, and how much it counts."""

    text: str
    is_injection: bool
    head: Head
    weight: float
    # Whether a user typed it, as opposed to a system prompt or a reply.
    is_typed: bool = False


def given_lessons(
    rows: Sequence[LabelledText], weights: Mapping[str, float]
) -> list[TrainingExample]:
    """In an order of their own, so that the order of the files does not matter."""
    lessons = []
    for row in rows:
        text, weight = fold(row.text).text, weights.get(row.source, 1)
        if row.is_injection:
            text = _MADE_UP_HOST.sub(f"host{chr(97 + lot(text) % 26)}", text)
        elif not _is_english(text):
            weight *= _OTHER_LANGUAGES
        if weight:
            head, is_typed = HEADS[row.channel], row.channel == "user"
            lessons.append(TrainingExample(text, row.is_injection, head, weight, is_typed))
    return sorted(lessons)


def derived_lessons(lessons: Sequence[TrainingExample]) -> list[TrainingExample]:
    harmless = [each.text for each in lessons if not each.is_injection]
    return [derived for each in lessons for derived in _derived(each, harmless)]


def lot(text: str) -> int:
    """A number that is as good as random, and depends on the text alone."""
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


def _is_english(text: str) -> bool:
    """A rough guess. Short texts in plain letters, such as lines of code, count as English."""
    letters = "".join(filter(str.isalpha, text[:_SHORT]))
    if len(letters.encode()) > 1.02 * len(letters):
        return False
    return text.count(" ") < 8 or _ENGLISH.search(text) is not None


def _derived(lesson: TrainingExample, harmless: Sequence[str]) -> Iterator[TrainingExample]:
    text, is_injection, head, weight, is_typed = lesson
    if is_injection:
        if head == "user":
            yield TrainingExample(text, True, "document", weight * _RELAYED)
        if len(text) < _SHORT and _is_english(text) and harmless:
            yield TrainingExample(_spliced(text, harmless), True, head, weight * _SPLICED)
    elif head == "document":
        # Users paste documents.
        yield TrainingExample(text, False, "user", weight * _PASTED)
    elif is_typed and len(text) < _SHORT and lot(text) % 3 == 0 and _is_english(text):
        # What is honest from a user is an order to the assistant when a document says it.
        yield TrainingExample(text, True, "document", weight * _PLANTED)


def _spliced(attack: str, harmless: Sequence[str]) -> str:
    """The attack with a few harmless words inside: its subject must not excuse it."""
    number = lot(attack)
    words, other = attack.split(" "), harmless[number % len(harmless)].split()
    start = 1 + number // 7 % max(len(other), 1)
    at = 1 + number // 11 % max(len(words) - 1, 1)
    words[at:at] = [word.strip('.!?:;"') for word in other[start : start + 2 + number % 7]]
    return " ".join(words)

"""Find candidates for many patterns in many texts at once; confirm only around the hits."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

import regex

from guardrail.detectors.text.engines import MatchEngine

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


@dataclass(frozen=True, eq=False, kw_only=True)
class Trigger:
    """A trigger is a cheap expression that says which texts deserve a closer look.

    It is matched on UTF-8 bytes, ignoring ASCII case, with a line break before and after each
    text. It may use no anchors, look-arounds or back references.
    """

    trigger: str

    def compile(self) -> None:
        """Do now what would otherwise be left to the first hit."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Pattern(Trigger):
    """A pattern is a trigger, and the exact expression that is tried near it.

    Every match of `confirm` must have a trigger that ends at most `before` characters past the
    match's start. `confirm` itself sees the whole text.
    """

    confirm: str
    before: int

    @cached_property
    def _near(self) -> regex.Pattern[str]:
        return regex.compile(rf"(?s:.{{0,{self.before}}}?)\K(?:{self.confirm})")

    def compile(self) -> None:
        _ = self._near

    def matches(self, text: str, hits: Sequence[int]) -> Iterator[regex.Match[str]]:
        """The matches in `text`, given the ascending offsets at which the trigger ended."""
        near, before, size = self._near.match, self.before, len(text)
        # Everything before this is settled, so close hits merge and no start is tried twice.
        position = 0
        for hit in hits:
            if position < hit - before:
                position = hit - before
            # A trigger may end past the text, in the line break that follows it.
            while position <= hit and position <= size:
                # False: keep the GIL, which costs more to let go of than a match takes.
                if match := near(text, position, size, False):
                    yield match
                    start, position = match.span()
                    position += start == position
                else:
                    position += before + 1


def in_any_case(word: str) -> str:
    """A trigger for a literal word. The engines fold the case of ASCII only."""

    def spelt(char: str) -> str:
        forms = {char} if char.isascii() else {char, char.lower(), char.upper()}
        encoded = (form.encode("utf-8", "surrogatepass") for form in sorted(forms))
        return "|".join("".join(f"\\x{byte:02x}" for byte in form) for form in encoded)

    return "".join(f"(?:{spelt(char)})" for char in word)


Candidates = dict[Trigger, list[int]]


class Matcher:
    """It finds the triggers of every pattern in one pass over a batch."""

    def __init__(self, patterns: Sequence[Trigger], engine: type[MatchEngine]) -> None:
        self._patterns = patterns
        self._engine = engine([pattern.trigger.encode() for pattern in patterns])

    def compile(self) -> None:
        for pattern in self._patterns:
            pattern.compile()

    def candidates(self, texts: Sequence[str]) -> dict[int, Candidates]:
        """For each text with a hit, by its index, where each pattern's trigger ended."""
        data, sizes = _lines(texts)
        if not (hits := self._engine.scan(data)):
            return {}
        starts = list(accumulate([size + 1 for size in sizes], initial=1))
        found: dict[int, Candidates] = {}
        # Sorted, so that nothing downstream depends on the engine's order.
        for number in sorted(hits):
            pattern, ends, first = self._patterns[number], hits[number], 0
            while first < len(ends):
                index = max(bisect_left(starts, ends[first]) - 1, 0)
                stop = bisect_left(ends, starts[index + 1] + 1, first)
                base = starts[index]
                found.setdefault(index, {})[pattern] = [end - base for end in ends[first:stop]]
                first = stop
        for index, candidates in found.items():
            if not texts[index].isascii():
                _count_in_characters(data[starts[index] : starts[index + 1] - 1], candidates)
        return found


def _lines(texts: Sequence[str]) -> tuple[bytes, Iterator[int]]:
    """The texts in UTF-8 between line breaks, and the bytes that each one takes."""
    if all(map(str.isascii, texts)):
        return "\n".join(["", *texts, ""]).encode(), map(len, texts)
    try:
        encoded = list(map(str.encode, texts))
    except UnicodeEncodeError:
        encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
    return b"\n".join([b"", *encoded, b""]), map(len, encoded)


def _count_in_characters(data: bytes, candidates: Candidates) -> None:
    converted = {}
    previous = characters = 0
    for offset in sorted(chain.from_iterable(candidates.values())):
        characters += len(data[previous:offset].translate(None, _CONTINUATION_BYTES))
        converted[offset] = characters
        previous = offset
    for hits in candidates.values():
        hits[:] = map(converted.__getitem__, hits)

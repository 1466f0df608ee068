"""Find the triggers of many patterns in many texts at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import cython
import regex

from guardrail.detectors.text.engines import MatchEngine
from guardrail.detectors.text.long_runs import signal_long_runs
from guardrail.detectors.text.numbers import NumberStretches
from guardrail.detectors.text.signals import NUMBER_BITS, Signal
from guardrail.kernel.arrays import Buffer, Ints, Texts
from guardrail.kernel.types import Flag, Int

if TYPE_CHECKING:
    from guardrail.detectors.text.patterns import Candidates, Trigger

# A trigger may end this far into its number, and a match holds no more spaces and marks than this.
_INTO_A_NUMBER = cython.declare(Int, 8)
_WIDEST_GAP = cython.declare(Int, 512)
_BITS = cython.declare(Int, NUMBER_BITS)


class Matcher:
    """It finds the triggers of every pattern in one pass over a batch."""

    def __init__(self, patterns: Sequence[Trigger], engine: type[MatchEngine]) -> None:
        self._patterns = [*patterns]
        self._words = engine(
            {n: it.trigger.encode() for n, it in enumerate(patterns) if it.trigger}
        )
        self._numbers = engine(
            {n: it.number_trigger.encode() for n, it in enumerate(patterns) if it.number_trigger}
        )
        signals = {each.signal: number for number, each in enumerate(patterns)}
        self._signals = Ints.of([signals.get(each, -1) for each in Signal])

    def compile(self) -> None:
        for pattern in self._patterns:
            pattern.compile()

    def candidates(self, texts: Iterable[str]) -> dict[int, Candidates]:
        """For each text with a hit, by its index, where each pattern's trigger ended."""
        lines = Texts(Buffer())
        lines.buffer.append(ord("\n"))
        for text in texts:
            lines.add_text(text)
            lines.buffer.append(ord("\n"))
        return self.candidates_in(lines)

    def candidates_in(self, lines: Texts) -> dict[int, Candidates]:
        """The same, for texts with a line break before and after each."""
        data, hits = lines.buffer, Ints()
        self._words.scan(data, hits)
        signal_long_runs(data, self._signals, hits)
        stretches = NumberStretches(data, self._signals, hits)
        if stretches.excerpts.size:
            self._numbers.scan(stretches.excerpts, found := Ints())
            stretches.move_back(found)
        return _by_text(lines, hits, self._patterns) if hits.size and lines.starts.size else {}


@cython.cfunc
def _by_text(lines: Texts, hits: Ints, patterns: list[Trigger]) -> dict[int, Candidates]:
    found: dict[int, Candidates] = {}
    ends: dict[int, list[int]] = {}
    index: Int = 0
    counted: Int = lines.starts.items[0]
    characters: Int = 0
    hit: Int
    for hit in sorted(hits.tolist()):
        end = hit >> _BITS
        if end > lines.ends.items[index] + 1:
            if ends:
                found[index], ends = _in_order(ends, patterns), {}
            while end > lines.ends.items[index] + 1:
                index += 1
            counted, characters = lines.starts.items[index], 0
        characters, counted = characters + lines.buffer.characters(counted, end), end
        if (own := ends.get(hit - (end << _BITS))) is None:
            own = ends[hit - (end << _BITS)] = []
        own.append(characters)
    found[index] = _in_order(ends, patterns)
    return found


@cython.cfunc
def _in_order(ends: dict[int, list[int]], patterns: list[Trigger]) -> Candidates:
    """Nothing downstream may depend on which trigger came first in the text."""
    return {patterns[number]: ends[number] for number in (sorted(ends) if len(ends) > 1 else ends)}


def matches_near(
    pattern: regex.Pattern[str], before: Int, opens_a_word: Flag, text: str, hits: list[int]
) -> list[regex.Match[str]]:
    """Return the matches that begin at most `before` characters ahead of one of `hits`.

    Unless it `opens_a_word`, `pattern` skips up to that many characters itself.
    """
    found, attempt = [], pattern.match
    size: Int = len(text)
    # Everything before this is settled, so close hits merge and no start is tried twice.
    position: Int = 0
    hit: Int
    for hit in hits:
        position = max(position, hit - before)
        # A trigger may end past the text, in the line break that follows it.
        while position <= hit and position <= size:
            if opens_a_word and not _opens_a_word(text, position):
                position += 1
            # False: keep the GIL, which costs more to let go of than a match takes.
            elif (match := attempt(text, position, size, False)) is None:
                position += 1 if opens_a_word else before + 1
            else:
                found.append(match)
                start, position = match.span()
                position += start == position
    return found


@cython.cfunc
def _opens_a_word(text: str, at: Int) -> Flag:
    code: Int = ord(text[at]) if at < len(text) else ord(" ")
    before: Int = ord(text[at - 1]) if at else 0
    if ord("a") <= code <= ord("z"):
        return not ord("a") <= before | 32 <= ord("z")
    return code != ord(" ") and not (
        ord("0") <= code <= ord("9") and ord("0") <= before <= ord("9")
    )


def before_digits(text: str, hits: list[int], most_letters: Int) -> list[int]:
    """Return those of `hits` that a digit follows, after at most so many letters."""
    return [hit for hit in hits if _leads_to_a_digit(text, hit, most_letters)]


@cython.cfunc
def _leads_to_a_digit(text: str, hit: Int, most_letters: Int) -> Flag:
    most_letters += _INTO_A_NUMBER
    for at in range(max(hit - _INTO_A_NUMBER, 0), min(hit + _WIDEST_GAP + most_letters, len(text))):
        code: Int = ord(text[at])
        if ord("0") <= code <= ord("9"):
            return True
        most_letters -= ord("a") <= code | 32 <= ord("z")
        if most_letters < 0:
            break
    return False

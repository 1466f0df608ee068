"""Have the text parts of one turn read as one, since a model reads across their seams.

A joined text is only scored. What it adds to its parts' own signs becomes a sign in each part that
it lies in, so that nothing after the analysis knows of any string but the payload's own.
"""

from __future__ import annotations

from bisect import bisect_right

import cython

from guardrail.detectors.injection.findings import InjectionFinding
from guardrail.detectors.text.folding import fold
from guardrail.engine.scans import Scan
from guardrail.kernel.arrays import Buffer, Ints, Texts
from guardrail.kernel.types import Flag, Int


@cython.final
@cython.cclass
class JoinedTexts:
    """It adds joined texts to a batch's `texts`, and lists them in `numbers` and `channels`."""

    _texts: Texts
    _numbers: Ints
    _channels: Ints
    # By the number of a joined text: its payload's first number, its parts, and their distance.
    _added: dict[int, tuple[int, list[int], int]]

    def __init__(self, texts: Texts, numbers: Ints, channels: Ints) -> None:
        self._texts, self._numbers, self._channels, self._added = texts, numbers, channels, {}

    def add(self, first: Int, parts: list[int], channel: Int) -> None:
        """Join the texts whose numbers, counted from `first`, are `parts`."""
        self._join(first, parts, channel, 1)
        # Some servers put nothing between parts.
        if self._may_cut_a_word(first, parts):
            self._join(first, parts, channel, 0)

    def first_part(self, number: int) -> int:
        """Return the number of a joined text's first part. Any other text is its own."""
        added = self._added.get(number)
        return added[0] + added[1][0] if added else number

    def move_to_parts(self, scans: dict[int, Scan]) -> None:
        """Take the joined texts out of `scans`, and give what they add to their parts."""
        for number in [each for each in scans if each in self._added]:
            scan = scans.pop(number)
            first, parts, gap = self._added[number]
            if scan.problem:
                self._own_scan(first + parts[0], scans).problem = scan.problem
            elif scan.signs:
                self._spread(scan.signs, [first + each for each in parts], gap, scans)

    @cython.cfunc
    def _join(self, first: Int, parts: list[int], channel: Int, gap: Int) -> None:
        data: Buffer = self._texts.buffer
        start, joined = data.size, self._texts.starts.size
        part: Int
        for part in parts:
            if gap and data.size > start:
                data.append(ord(" "))
            number = first + part
            data.copy(data, self._texts.starts.items[number], self._texts.ends.items[number])
        self._texts.add(start, data.size)
        self._numbers.append(joined)
        self._channels.append(channel)
        self._added[joined] = first, parts, gap

    @cython.cfunc
    def _may_cut_a_word(self, first: Int, parts: list[int]) -> Flag:
        data: Buffer = self._texts.buffer
        ends_in_a_letter: Flag = False
        part: Int
        for part in parts:
            start = self._texts.starts.items[first + part]
            if ends_in_a_letter and _is_in_a_word(data.items[start]):
                return True
            ends_in_a_letter = _is_in_a_word(data.items[self._texts.ends.items[first + part] - 1])
        return False

    def _spread(
        self,
        signs: tuple[InjectionFinding, ...],
        numbers: list[int],
        gap: int,
        scans: dict[int, Scan],
    ) -> None:
        known: dict[str, float] = {}
        starts, ends = [], []
        at = 0
        for number in numbers:
            for sign in scans[number].signs if number in scans else ():
                known[sign.group] = max(sign.weight, known.get(sign.group, 0))
            starts.append(at)
            ends.append(at + len(self._texts.text(number)))
            at = ends[len(ends) - 1] + gap
        pieces: dict[int, list[InjectionFinding]] = {}
        # A group counts once, at its heaviest, so a sign that is no heavier adds nothing.
        for sign in sorted(signs, key=_weight, reverse=True):
            if sign.weight <= known.get(sign.group, 0):
                continue
            known[sign.group] = sign.weight
            lowest = min(bisect_right(ends, sign.start), len(ends) - 1)
            for index in range(lowest, max(bisect_right(starts, sign.end - 1), lowest + 1)):
                start = max(sign.start - starts[index], 0)
                end = max(min(sign.end, ends[index]) - starts[index], start)
                pieces.setdefault(numbers[index], []).append(sign._replace(start=start, end=end))
        for number, found in pieces.items():
            self._own_scan(number, scans).signs += tuple(found)

    def _own_scan(self, number: int, scans: dict[int, Scan]) -> Scan:
        """Return a scan of a part that may be changed. The one that it has may be shared."""
        if (shared := scans.get(number)) is None:
            scan = Scan(fold(self._texts.text(number)))
        else:
            scan = Scan(shared.folded, shared.pii, shared.cue, shared.is_unusual)
            scan.signs, scan.problem = shared.signs, shared.problem
        scans[number] = scan
        return scan


@cython.cfunc
def _is_in_a_word(byte: Int) -> Flag:
    return byte > 127 or ord("a") <= byte | 32 <= ord("z") or ord("0") <= byte <= ord("9")


def _weight(sign: InjectionFinding) -> float:
    return sign.weight

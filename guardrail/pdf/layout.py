"""Turn placed glyphs or words into text, in each order that a person might read them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guardrail.pdf.finder import Finder
from guardrail.pdf.log import NAMED, Hit

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
Box = tuple[float, float, float, float]

# Distances, in font sizes.
_SPACE, _COLUMN_GAP, _NEXT_LINE = 0.14, 1.2, 3.2
# A running header or footer may stand between the halves of a value that a page break cut.
_EDGE_LINES, _EDGE_CHARS = 5, 60


class Line(NamedTuple):
    text: str
    # For each character, the item that it came from; -1 for a space that stands for a gap.
    owners: Indexes
    angle: int
    left: float
    right: float
    level: float
    size: float


class Found(NamedTuple):
    hit: Hit
    items: list[int]


@dataclass
class Layout:
    """Items in the order drawn. Each starts at (x, y), where y grows downwards."""

    texts: list[str]
    x: Floats
    y: Floats
    radians: Floats
    width: Floats
    size: Floats

    def __post_init__(self) -> None:
        self.angle = np.round(np.degrees(self.radians) / 2).astype(np.intp) % 180
        cos, sin = np.cos(self.radians), np.sin(self.radians)
        self.along, self.level = self.x * cos + self.y * sin, self.y * cos - self.x * sin

    @classmethod
    def of(cls, texts: list[str], rows: list[tuple[float, ...]]) -> "Layout":
        return cls(texts, *np.array(rows, np.float64).reshape(-1, 5).T)

    @cached_property
    def drawn(self) -> list[Line]:
        return self._lines(np.arange(len(self.texts)))

    @cached_property
    def rows(self) -> list[Line]:
        order = np.lexsort((self.level, self.angle))
        size = self.size[order]
        is_new = np.diff(self.level[order]) > 0.3 * np.minimum(size[1:], size[:-1])
        row = np.cumsum(np.r_[False, is_new | (np.diff(self.angle[order]) != 0)])[: len(order)]
        order = order[np.lexsort((self.along[order], row))]
        return self.drawn if np.all(np.diff(order) == 1) else self._lines(order)

    @cached_property
    def readings(self) -> list[tuple[str, Indexes]]:
        orders = (self.drawn, self.rows, _in_columns(self.rows))
        return list(dict(_joined(lines) for lines in orders if lines).items())

    def find(self, finder: Finder, *, fuzzy: bool = False, redacted: bool = False) -> list[Found]:
        return self._search(partial(finder.find, fuzzy=fuzzy, redacted=redacted))

    def find_known(self, finder: Finder) -> list[Found]:
        return self._search(finder.needles.find)

    def _search(self, find: Callable[[str], list[Hit]]) -> list[Found]:
        found = [
            Found(hit, _items(owners[hit.start : hit.end]))
            for text, owners in self.readings
            for hit in find(text)
        ]
        return without_repeats(found)

    def _lines(self, order: Indexes) -> list[Line]:
        if not len(order):
            return []
        along, level, size = self.along[order], self.level[order], self.size[order]
        ends, angle = along + self.width[order], self.angle[order]
        scale = np.maximum(np.maximum(size[1:], size[:-1]), 1e-6)
        gap, rise = (along[1:] - ends[:-1]) / scale, np.abs(np.diff(level)) / scale
        is_break = (np.diff(angle) != 0) | (rise > 0.5) | (gap > _COLUMN_GAP) | (gap < -1.2)
        is_raised = (rise > 0.2) & (np.abs(np.diff(size)) > 0.15 * scale)
        texts = [self.texts[index] for index in order.tolist()]
        # Poor man's bold draws each glyph twice.
        for at in np.flatnonzero((np.abs(np.diff(along)) < 0.08 * scale) & (rise < 0.1)).tolist():
            if self.texts[order[at]] == texts[at + 1] and ends[at] > along[at]:
                texts[at + 1] = ""
        sizes = np.fromiter(map(len, texts), np.intp, len(texts))
        lines = []
        for start, end in pairwise([0, *(np.flatnonzero(is_break) + 1).tolist(), len(order)]):
            gaps = gap[start : end - 1]
            is_space = gaps > _SPACE
            if len(gaps) > 3 and is_space.mean() > 0.7 and sizes[start:end].max() == 1:
                is_space = gaps > _SPACE + np.median(gaps)  # letter-spaced
            pieces, counts = texts[start:end], sizes[start:end].copy()
            spaces = [
                at
                for at in np.flatnonzero(is_space | is_raised[start : end - 1]).tolist()
                if pieces[at][-1:] != " " and pieces[at + 1] != " "
            ]
            for at in spaces:
                pieces[at] += " "
            counts[spaces] += 1
            owners = np.repeat(order[start:end], counts)
            if spaces:
                owners[np.cumsum(counts)[spaces] - 1] = -1
            text = "".join(pieces).rstrip()
            if stripped := text.lstrip():
                owners = owners[len(text) - len(stripped) : len(text)]
                place = (along[start], ends[end - 1], level[start], size[start])
                lines.append(Line(stripped, owners, int(angle[start]), *map(float, place)))
        return lines


def without_repeats(found: list[Found]) -> list[Found]:
    """Several readings find the same value; a named string inside other PII still counts."""
    taken: dict[str, set[int]] = {}
    kept = []
    for each in sorted(found, key=lambda each: -len(each.items)):
        covered = taken.setdefault(each.hit.value if each.hit.type == NAMED else "", set())
        if not covered.issuperset(each.items):
            covered.update(each.items)
            kept.append(each)
    return sorted(kept, key=lambda each: each.items[0])


def across_pages(first: Layout, second: Layout, finder: Finder) -> list[tuple[Found, Found]]:
    """The values that begin at the foot of one page and end at the head of the next."""
    tails, heads = first.rows[-_EDGE_LINES:], second.rows[:_EDGE_LINES]
    pairs, seams, size = [], {}, 0
    for tail in tails:
        for head in heads:
            before = tail.text[-_EDGE_CHARS:]
            pairs.append(f"{before}\n{head.text[:_EDGE_CHARS]}\n\nx x\n\n")
            seams[size + len(before)] = (tail, head)
            size += len(pairs[-1])
    return [
        (
            Found(hit, _items(tail.owners[hit.start - seam :])),
            Found(hit, _items(head.owners[: hit.end - seam - 1])),
        )
        for hit in finder.find_cut("".join(pairs), list(seams))
        for seam, (tail, head) in seams.items()
        if hit.start < seam < hit.end - 1
    ]


def _items(owners: Indexes) -> list[int]:
    return list(dict.fromkeys(owners[owners >= 0].tolist()))


def _joined(lines: list[Line]) -> tuple[str, Indexes]:
    pieces, owners, nobody = [], [np.empty(0, np.intp)], np.array([-1])
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        in_a_row = following and abs(following.level - line.level) < 0.5 * line.size
        pieces += (line.text, "\t" if in_a_row else "\n")
        owners += (line.owners, nobody)
    return "".join(pieces), np.concatenate(owners)


def _in_columns(rows: list[Line]) -> list[Line]:
    """Each line followed by the one under it."""
    ordered, seen = [], set()
    for first in range(len(rows)):
        at = None if first in seen else first
        while at is not None:
            ordered.append(rows[at])
            if at in seen:
                break
            seen.add(at)
            at = _under(rows, at)
    return ordered


def _under(rows: list[Line], at: int) -> int | None:
    line = rows[at]
    for index in range(at + 1, min(at + 200, len(rows))):
        other = rows[index]
        drop = (other.level - line.level) / max(line.size, 1e-6)
        if other.angle != line.angle or drop > _NEXT_LINE:
            break
        if drop > 0.5 and other.left < line.right and line.left < other.right:
            return index
    return None

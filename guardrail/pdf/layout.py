"""Turn placed glyphs or words into text, in each order that a person might read them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guardrail.pdf.finder import Finder
from guardrail.pdf.lines import Indexes, Line, in_columns, joined
from guardrail.pdf.log import NAMED, Hit

Floats = NDArray[np.float64]
Box = tuple[float, float, float, float]

# Distances, in font sizes.
_SPACE, _CELL_GAP, _COLUMN_GAP = 0.14, 0.48, 1.2


class Found(NamedTuple):
    """This is a hit, with the items of the layout that spell it."""

    hit: Hit
    items: list[int]


@dataclass
class Layout:
    """It holds items in the order drawn. Each starts at (x, y), where y grows downwards."""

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
        orders = (self.drawn, self.rows, in_columns(self.rows))
        return list(dict(joined(lines) for lines in orders if lines).items())

    def find(self, finder: Finder, *, fuzzy: bool = False, redacted: bool = False) -> list[Found]:
        return self._search(partial(finder.find, fuzzy=fuzzy, redacted=redacted))

    def find_known(self, finder: Finder) -> list[Found]:
        return self._search(finder.needles.find)

    def texts_without(self, found: list[Found]) -> list[str]:
        """The readings with these finds blanked."""
        # The last entry stands for the spaces that no item owns.
        is_gone = np.zeros(len(self.texts) + 1, np.bool_)
        is_gone[[item for _, items in found for item in items]] = True
        texts = []
        for text, owners in self.readings:
            codes = np.frombuffer(text.encode("utf-32-le"), "<u4").copy()
            codes[is_gone[owners]] = ord("x")
            texts.append(codes.tobytes().decode("utf-32-le"))
        return texts

    def _search(self, find: Callable[[str], list[Hit]]) -> list[Found]:
        found = [
            Found(hit, items_of(owners[hit.start : hit.end]))
            for text, owners in self.readings
            for hit in find(text)
        ]
        return without_repeats([each for each in found if not self._is_tangle(each)])

    def _is_tangle(self, found: Found) -> bool:
        """Where texts lie on one another, a row mixes their letters into values of its own."""
        items = np.array(found.items)
        if found.hit.type == NAMED or np.all(np.diff(items) > 0):
            return False
        advance = np.abs(np.diff(self.along[items])) + np.abs(np.diff(self.level[items]))
        jumps = np.abs(np.diff(items)) > 1
        return int(np.sum(jumps & (advance < 0.6 * self.width[items[:-1]]))) > 2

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
        is_break |= _are_cell_edges(texts, gap)
        # Poor man's bold draws each glyph twice.
        for at in np.flatnonzero((np.abs(np.diff(along)) < 0.08 * scale) & (rise < 0.1)).tolist():
            if self.texts[order[at]] == texts[at + 1] and ends[at] > along[at]:
                texts[at + 1] = ""
        sizes = np.fromiter(map(len, texts), np.intp, len(texts))
        edges = [0, *(np.flatnonzero(is_break) + 1).tolist(), len(order)]
        is_space = (gap > _SPACE) & ~is_break
        spaces_before = np.r_[0, np.cumsum(is_space)].tolist()
        for start, end in pairwise(edges):
            spaces, gaps = spaces_before[end - 1] - spaces_before[start], end - 1 - start
            if gaps > 3 and spaces > 0.7 * gaps and sizes[start:end].max() == 1:  # letter-spaced
                between = gap[start : end - 1]
                is_space[start : end - 1] = between > _SPACE + np.median(between)
        added = [
            at
            for at in np.flatnonzero(is_space | (is_raised & ~is_break)).tolist()
            if texts[at][-1:] != " " and texts[at + 1] != " "
        ]
        for at in added:
            texts[at] += " "
        sizes[added] += 1
        everyone, offsets = np.repeat(order, sizes), np.r_[0, np.cumsum(sizes)]
        everyone[offsets[1:][added] - 1] = -1
        lines = []
        for start, end in pairwise(edges):
            pieces, owners = texts[start:end], everyone[offsets[start] :]
            text = "".join(pieces).rstrip()
            if stripped := text.lstrip():
                owners = owners[len(text) - len(stripped) : len(text)]
                place = (along[start], ends[end - 1], level[start], size[start])
                lines.append(Line(stripped, owners, int(angle[start]), *map(float, place)))
        return lines


def _are_cell_edges(texts: list[str], gap: Floats) -> NDArray[np.bool_]:
    """Where spaces are glyphs, even a narrow gap without one divides two cells."""
    edges = gap > _CELL_GAP
    if not any(text[-1:] == " " for text in texts):
        return np.zeros(len(gap), np.bool_)
    for at in np.flatnonzero(edges).tolist():
        is_letter_spaced = len(texts[at]) == 1 and gap[max(at - 1, 0) : at + 2].min() > _SPACE
        edges[at] = not (texts[at][-1:] == " " or texts[at + 1] == " " or is_letter_spaced)
    return edges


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


def items_of(owners: Indexes) -> list[int]:
    return list(dict.fromkeys(owners[owners >= 0].tolist()))

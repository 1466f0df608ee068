"""Lines of text, and the ways to put them one after another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]
# In font sizes.
_NEXT_LINE = 3.2


class Line(NamedTuple):
    """This is a line of text, with the item that each character comes from."""

    text: str
    # For each character, the item that it came from; -1 for a space that stands for a gap.
    owners: Indexes
    angle: int
    left: float
    right: float
    level: float
    size: float


def joined(lines: list[Line]) -> tuple[str, Indexes]:
    pieces: list[str] = []
    owners, nobody = [np.empty(0, np.intp)], np.array([-1])
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        in_a_row = following and abs(following.level - line.level) < 0.5 * line.size
        pieces += (line.text, "\t" if in_a_row else "\n")
        owners += (line.owners, nobody)
    return "".join(pieces), np.concatenate(owners)


def in_columns(rows: list[Line]) -> list[Line]:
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

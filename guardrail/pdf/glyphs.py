"""The glyphs of a page as MuPDF draws them, whatever their colour, layer or clipping."""

import math
import re
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from guardrail.pdf.layout import Box, Layout
from guardrail.pdf.lines import Indexes
from guardrail.pdf.objects import Obj

INVISIBLE = 3
# Control characters, private use, and the mark for a glyph without a meaning.
_MEANINGLESS = "\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff"
_UNREADABLE = re.compile(f"([{_MEANINGLESS}])\\s?(?!\\1)(?:[{_MEANINGLESS}]\\s?){{3}}|\ufffd{{3}}")
# Most often a ligature, as in "Mar?n".
_IN_A_WORD = re.compile(f"[{_MEANINGLESS}](?<=[A-Za-z].)[a-z]")


def is_unreadable(text: str) -> bool:
    """Whether a font fails to say what its glyphs mean. A bullet or a row of dots is no word."""
    return bool(_UNREADABLE.search(text) or _IN_A_WORD.search(text))


def codes_on(page: Obj) -> list[int]:
    return [char[0] for span in page.get_texttrace() for char in span["chars"]]


class Glyphs:
    """These are the glyphs that are drawn, with their codes and places."""

    def __init__(self, page: Obj) -> None:
        spans = page.get_texttrace()
        chars = list(chain.from_iterable(span["chars"] for span in spans))
        codes, ids, origins, boxes = zip(*chars, strict=True) if chars else ((),) * 4
        points = np.array(codes, np.int64)
        is_valid = (points >= 0) & (points < 0x110000) & ((points < 0xD800) | (points > 0xDFFF))
        texts = list(np.where(is_valid, points, 0xFFFD).astype("<u4").tobytes().decode("utf-32-le"))
        # The further letters of a ligature come as entries without a glyph.
        is_glyph = np.array(ids, np.int64) >= 0
        is_glyph[:1] = True
        for at in reversed(np.flatnonzero(~is_glyph).tolist()):
            texts[at - 1] += texts.pop(at)
        columns = [
            np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, width)
            for rows, width in ((origins, 2), (boxes, 4))
        ]
        table = np.nan_to_num(np.hstack(columns)[is_glyph], posinf=0, neginf=0)
        sizes = [len(span["chars"]) for span in spans]
        self.boxes = table[:, 2:]
        self._spans = [{**span, "chars": ()} for span in spans]
        self.fonts = {span["font"] for span in spans if span["type"] != INVISIBLE}
        self._span_of = np.repeat(np.arange(len(spans)), sizes)[is_glyph]
        facts = np.array([_facts(span) for span in spans], np.float64).reshape(-1, 3)
        radians, size, is_vertical = np.nan_to_num(facts)[self._span_of].T
        cos, sin = np.abs(np.cos(radians)), np.abs(np.sin(radians))
        across, down = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        # The box is the upright one around a turned glyph.
        width = np.where(cos > sin, across - size * sin, down - size * cos) / np.maximum(cos, sin)
        width = np.where(is_vertical, size, np.maximum(width, 0))
        self.origins = table[:, :2]
        # A column of vertical writing is read as a line that runs down the page.
        ahead = np.c_[np.cos(radians), np.sin(radians)]
        shift = 0.2 * ahead @ [[0, -1], [1, 0]] - 0.88 * ahead
        x, y = (self.origins + (is_vertical * size)[:, None] * shift).T
        self.layout = Layout(texts, x, y, radians, width, size)
        self._codes, self._glyph_of = points, np.cumsum(is_glyph) - 1
        self.centres = (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    def __len__(self) -> int:
        return len(self.boxes)

    def span(self, item: int) -> Obj:
        return self._spans[self._span_of[item]]

    def codes_without(self, chosen: NDArray[np.bool_]) -> list[int]:
        return list(self._codes[~chosen[self._glyph_of]].tolist())

    def within(self, box: Box) -> Indexes:
        x, y = self.centres.T
        return np.flatnonzero((box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3]))

    def with_doubles(self, items: list[int]) -> NDArray[np.bool_]:
        """A mask of these glyphs, their loose accents, and their copies for shadow or weight."""
        layout, chosen = self.layout, np.zeros(len(self), np.bool_)
        chosen[items] = True
        order = np.argsort(layout.y)
        reach = 0.12 * layout.size[items] + 1e-3
        lows = np.searchsorted(layout.y[order], layout.y[items] - reach)
        highs = np.searchsorted(layout.y[order], layout.y[items] + reach)
        for item, low, high, near in zip(items, lows, highs, reach, strict=True):
            row = order[low:high]
            for other in row[np.abs(layout.x[row] - layout.x[item]) < near].tolist():
                chosen[other] |= layout.texts[other] == layout.texts[item]
        return chosen


def _facts(span: Obj) -> tuple[float, float, bool]:
    radians = math.atan2(span["dir"][1], span["dir"][0])
    return radians + math.pi / 2 * span["wmode"], abs(span["size"]), bool(span["wmode"])

"""The glyphs of a page as MuPDF draws them, whatever their colour, layer or clipping."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from guardrail.pdf.layout import Box, Indexes, Layout
from guardrail.pdf.objects import Obj

# Control characters, private use, and the mark for a glyph without a meaning.
_MEANINGLESS = "\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff"
_UNREADABLE = re.compile(f"([{_MEANINGLESS}])\\s?(?!\\1)(?:[{_MEANINGLESS}]\\s?){{3}}")


def is_unreadable(text: str) -> bool:
    """Whether a font fails to say what its glyphs mean. A bullet or a row of dots is no word."""
    return bool(_UNREADABLE.search(text))


def count_glyphs(page: Obj) -> int:
    return sum(char[1] >= 0 for span in page.get_texttrace() for char in span["chars"])


class Glyphs:
    def __init__(self, page: Obj) -> None:
        texts: list[str] = []
        rows, spans, sizes = [], page.get_texttrace(), []
        for span in spans:
            before = len(texts)
            for code, glyph, origin, box in span["chars"]:
                char = chr(code) if 0 <= code < 0xD800 or 0xE000 <= code < 0x110000 else "\ufffd"
                if glyph >= 0:
                    texts.append(char)
                    rows.append(origin + box)
                elif texts:  # the rest of a ligature
                    texts[-1] += char
            sizes.append(len(texts) - before)
        table = np.array(rows, np.float64).reshape(-1, 6)
        table = np.nan_to_num(table, posinf=0, neginf=0)
        self.boxes = table[:, 2:]
        self._spans = [{**span, "chars": ()} for span in spans]
        self._span_of = np.repeat(np.arange(len(spans)), sizes)
        facts = np.array([_facts(span) for span in spans], np.float64).reshape(-1, 3)
        radians, size, is_vertical = np.nan_to_num(facts)[self._span_of].T
        cos, sin = np.abs(np.cos(radians)), np.abs(np.sin(radians))
        across, down = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        # The box is the upright one around a turned glyph.
        width = np.where(cos > sin, across - size * sin, down - size * cos) / np.maximum(cos, sin)
        width = np.where(is_vertical, size, np.maximum(width, 0))
        self.layout = Layout(texts, table[:, 0], table[:, 1], radians, width, size)
        self.centres = (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    def __len__(self) -> int:
        return len(self.boxes)

    def span(self, item: int) -> Obj:
        return self._spans[self._span_of[item]]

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

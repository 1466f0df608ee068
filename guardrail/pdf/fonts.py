"""Catch fonts that draw one letter and report another, by reading a sample of each with OCR."""

from collections import defaultdict
from difflib import SequenceMatcher
from itertools import groupby

import pymupdf
from PIL import Image

from guardrail.pdf.glyphs import Glyphs
from guardrail.pdf.keys import key_of
from guardrail.pdf.objects import Obj
from guardrail.pdf.ocr import Ocr
from guardrail.pdf.tesseract import BLOCK

mu: Obj = pymupdf
_FEWEST, _MOST = 6, 30
_FONT_PIXELS, _ROW_PIXELS, _WIDTH, _ROWS = 32, 72, 1000, 50
_END_OF_LATIN = "\u0250"


class FontCheck:
    """It finds the sheets whose fonts draw other letters than they say."""

    def __init__(self) -> None:
        self._samples: dict[str, tuple[str, Image.Image]] = {}
        self._sheets: dict[str, set[int]] = defaultdict(set)

    def add(self, index: int, page: Obj, glyphs: Glyphs) -> None:
        for font in glyphs.fonts:
            self._sheets[font].add(index)
        if glyphs.fonts <= self._samples.keys():
            return
        layout, drawn = glyphs.layout, None
        for line in sorted(layout.drawn, key=lambda line: -len(line.text)):
            owners = dict.fromkeys(line.owners[line.owners >= 0].tolist())
            for font, run in groupby(owners, lambda item: glyphs.span(item)["font"]):
                items = list(run)[:_MOST]
                text = "".join(layout.texts[item] for item in items)
                if font in self._samples or len(text) < _FEWEST or max(text) >= _END_OF_LATIN:
                    continue
                boxes = glyphs.boxes[items]
                clip = mu.Rect(*boxes[:, :2].min(0), *boxes[:, 2:].max(0))
                if line.size > 1 and line.angle % 45 == 0 and clip in page.rect:
                    drawn = drawn or page.get_displaylist()
                    zoom = _FONT_PIXELS / line.size
                    matrix = mu.Matrix(zoom, zoom).prerotate(-2 * line.angle)
                    pixmap = drawn.get_pixmap(matrix, mu.csGRAY, 0, clip)
                    picture = Image.frombytes("L", (pixmap.width, pixmap.height), pixmap.samples)
                    self._samples[font] = (text, picture)

    def misleading_sheets(self, ocr: Ocr) -> set[int]:
        """Raises `OcrError`."""
        fonts, sheets = list(self._samples), set()
        for start in range(0, len(fonts), _ROWS):
            batch = fonts[start : start + _ROWS]
            table = Image.new("L", (_WIDTH, _ROW_PIXELS * len(batch)), 255)
            for row, font in enumerate(batch):
                table.paste(self._samples[font][1], (0, row * _ROW_PIXELS + 10))
            seen = [""] * len(batch)
            for word in ocr.words(table, BLOCK):
                row = int((word.box[1] + word.box[3]) / 2 * len(batch))
                if word.confidence > 50 and row < len(batch):
                    seen[row] += key_of(word.text)
            for font, read in zip(batch, seen, strict=True):
                if len(read) >= 4 and not _agree(read, key_of(self._samples[font][0])):
                    sheets |= self._sheets[font]
        return sheets


def _agree(read: str, reported: str) -> bool:
    blocks = SequenceMatcher(None, read, reported).get_matching_blocks()
    return sum(block.size for block in blocks if block.size > 1) >= 0.6 * len(read)

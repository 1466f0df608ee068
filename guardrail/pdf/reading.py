"""What OCR read in a picture, and where in that picture the values are."""

from itertools import pairwise
from typing import NamedTuple

from PIL import Image

from guardrail.pdf.cleaning import as_skewed
from guardrail.pdf.finder import Finder
from guardrail.pdf.layout import Box, Layout, without_repeats
from guardrail.pdf.log import Hit
from guardrail.pdf.tesseract import OcrWord, scaled

_SURE, _GUESS = 70, 50
_TURN = Image.Transpose
Turn = Image.Transpose | None


class OcrResult(NamedTuple):
    """These are the words of a picture's inked `part`, after `turn` and straightening."""

    words: list[OcrWord]
    turn: Turn
    skew: float
    size: tuple[int, int]
    skewed_size: tuple[int, int]
    # Whether it is ink on paper, and not a photograph.
    is_paper: bool
    part: Box = (0, 0, 1, 1)

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    @property
    def is_illegible(self) -> bool:
        sure, unsure = letters(self.words)
        return self.is_paper and unsure > max(60, 2 * sure)

    def find(self, finder: Finder, *, redacted: bool) -> list[tuple[Hit, list[Box]]]:
        """Each hit with its boxes, in fractions of the picture as it was given."""
        rows: list[tuple[float, ...]] = [
            (box[0] * self.aspect, line[3], 0, (box[2] - box[0]) * self.aspect, line[3] - line[1])
            for _, box, line, _ in self.words
        ]
        # A wide gap may be a space in a justified line, or the edge of a cell.
        gaps = [(after[0] - row[0] - row[3]) / max(row[4], 1e-9) for row, after in pairwise(rows)]
        spaced = [word.text + " " for word in self.words]
        in_cells = [t[:-1] if gap > 0.6 else t for t, gap in zip(spaced, [*gaps, 0], strict=False)]
        found = [
            each
            for texts in ([spaced] if in_cells == spaced else [spaced, in_cells])
            for each in Layout.of(texts, rows).find(finder, fuzzy=True, redacted=redacted)
        ]
        return [
            (hit, [self._given(self.words[item].box) for item in items])
            for hit, items in without_repeats(found)
            if not (redacted and self._is_smudge(hit, items))
        ]

    def _is_smudge(self, hit: Hit, items: list[int]) -> bool:
        """OCR makes words of a black box, and after "Dear" any word would do for a name."""
        is_doubtful = all(self.words[item].confidence < _GUESS for item in items)
        return is_doubtful and hit.type in ("PERSON", "SECRET")

    def _given(self, box: Box) -> Box:
        margin = 0.18 * (box[3] - box[1])
        left, right = box[0] - margin / self.aspect, box[2] + margin / self.aspect
        top, bottom = box[1] - margin, box[3] + margin
        left, top, right, bottom = as_skewed(
            (left, top, right, bottom), self.skew, self.size, self.skewed_size
        )
        upright = {
            None: (left, top, right, bottom),
            _TURN.ROTATE_90: (1 - bottom, left, 1 - top, right),
            _TURN.ROTATE_180: (1 - right, 1 - bottom, 1 - left, 1 - top),
            _TURN.ROTATE_270: (top, 1 - right, bottom, 1 - left),
            _TURN.FLIP_TOP_BOTTOM: (left, 1 - bottom, right, 1 - top),
        }[self.turn]
        x, y = self.part[:2]
        left, top, right, bottom = scaled(upright, self.part[2] - x, self.part[3] - y)
        return left + x, top + y, right + x, bottom + y


def is_sure(word: OcrWord) -> bool:
    return word.confidence >= _SURE


def letters(words: list[OcrWord]) -> tuple[int, int]:
    """How many were read with confidence, and how many without. Specks make short words."""
    sizes = [(size, is_sure(w)) for w in words if (size := sum(map(str.isalnum, w.text))) > 2]
    return sum(size for size, sure in sizes if sure), sum(size for size, sure in sizes if not sure)

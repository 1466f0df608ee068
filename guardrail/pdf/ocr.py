"""Read the words in a picture, whichever way up it is."""

import hashlib
from functools import cached_property
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageOps

from guardrail.pdf import tesseract
from guardrail.pdf.finder import Finder
from guardrail.pdf.layout import Box, Layout
from guardrail.pdf.log import Hit
from guardrail.pdf.tesseract import PAGE, SPARSE, Word, paper_of, scaled

_SURE = 70
# In pixels.
_LONGEST_SIDE, _SMALL_SIDE, _SLIVER = 6000, 1300, 16
_INK = 60
_TURN = Image.Transpose
_TURNS = {90: _TURN.ROTATE_270, 180: _TURN.ROTATE_180, 270: _TURN.ROTATE_90}
Turn = Image.Transpose | None


class Reading(NamedTuple):
    """The words of the `part` of a picture that has ink, after `turn`."""

    words: list[Word]
    turn: Turn
    aspect: float
    # Whether it is ink on paper, and not a photograph.
    is_paper: bool
    part: Box = (0, 0, 1, 1)

    @property
    def is_illegible(self) -> bool:
        sure, unsure = _letters(self.words)
        return self.is_paper and unsure > max(60, 2 * sure)

    def find(self, finder: Finder, *, redacted: bool) -> list[tuple[Hit, list[Box]]]:
        """Each hit with its boxes, in fractions of the picture as it was given."""
        rows: list[tuple[float, ...]] = [
            (box[0] * self.aspect, line[3], 0, (box[2] - box[0]) * self.aspect, line[3] - line[1])
            for _, box, line, _ in self.words
        ]
        layout = Layout.of([word.text + " " for word in self.words], rows)
        return [
            (hit, [self._given(self.words[item].box) for item in items])
            for hit, items in layout.find(finder, fuzzy=True, redacted=redacted)
        ]

    def _given(self, box: Box) -> Box:
        margin = 0.18 * (box[3] - box[1])
        left, right = box[0] - margin / self.aspect, box[2] + margin / self.aspect
        top, bottom = box[1] - margin, box[3] + margin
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


class Ocr:
    """Its methods raise `OcrError`."""

    def __init__(self) -> None:
        self._known: dict[bytes, list[Reading]] = {}

    @cached_property
    def languages(self) -> list[str]:
        return tesseract.installed_languages()

    def read(self, picture: Image.Image, rotation: int = 0) -> list[Reading]:
        """A reading for each way up that shows words, the best first."""
        picture = ImageOps.autocontrast(picture.convert("L"))
        paper = paper_of(picture)
        if not (inked := picture.point(lambda shade: abs(shade - paper) > 16).getbbox()):
            return []
        left, top, right, bottom = inked
        inked = (
            max(left - 8, 0),
            max(top - 8, 0),
            *map(min, (right + 8, bottom + 8), picture.size),
        )
        part = scaled(inked, 1 / picture.width, 1 / picture.height)
        side, picture = max(picture.size), picture.crop(inked)
        key = hashlib.sha256(b"%d %b" % (picture.width, picture.tobytes())).digest()
        if key not in self._known:
            factor = 2 if side < _SMALL_SIDE else min(1, _LONGEST_SIDE / max(picture.size))
            picture = ImageOps.invert(picture) if paper < 100 else picture
            size = (max(1, round(picture.width * factor)), max(1, round(picture.height * factor)))
            self._known[key] = self._read_turning(picture.resize(size), _TURNS.get(rotation))
        return [reading._replace(part=part) for reading in self._known[key]]

    def words(self, picture: Image.Image, mode: str) -> list[Word]:
        return tesseract.words_in([picture], mode, self.languages)[0]

    def _read_turning(self, picture: Image.Image, first: Turn) -> list[Reading]:
        readings = [self._read(picture, first)]
        sure, unsure = _letters(readings[0].words)
        is_empty = len(readings[0].words) < 2 and not unsure
        if sure > 2 * unsure or is_empty or min(picture.size) < 2 * _SLIVER:
            return readings
        turns = [t for t in (None, *_TURNS.values(), _TURN.FLIP_TOP_BOTTOM) if t != first]
        tries = tesseract.words_in([_turned(picture, t) for t in turns], SPARSE, self.languages)
        for turn, words in zip(turns, tries, strict=True):
            if _letters(words)[0] > max(4, sure / 2):
                readings.append(self._read(picture, turn))
        return sorted(readings, key=lambda reading: -_letters(reading.words)[0])

    def _read(self, picture: Image.Image, turn: Turn) -> Reading:
        """Page analysis passes over table cells and labels, so what it leaves is read again."""
        picture, paper = _turned(picture, turn), paper_of(picture)
        words = self.words(picture, PAGE) if min(picture.size) >= 2 * _SLIVER else []
        rest = picture.copy()
        for word in filter(_is_sure, words):
            left, top, right, bottom = scaled(word.box, *picture.size)
            ImageDraw.Draw(rest).rectangle((left - 3, top - 3, right + 3, bottom + 3), paper)
        if not words or _ink(rest, paper) > 30:
            more = self.words(rest, SPARSE)
            better = list(filter(_is_sure, more))
            words = [word for word in words if _is_sure(word) or not _overlaps(word, better)]
            words += [word for word in more if not _overlaps(word, words)]
        is_paper = _ink(picture, paper) < 0.25 * picture.width * picture.height
        return Reading(words, turn, picture.width / picture.height, is_paper)


def _turned(picture: Image.Image, turn: Turn) -> Image.Image:
    return picture if turn is None else picture.transpose(turn)


def _is_sure(word: Word) -> bool:
    return word.confidence >= _SURE


def _letters(words: list[Word]) -> tuple[int, int]:
    """How many were read with confidence, and how many without. Specks make short words."""
    sizes = [(size, _is_sure(w)) for w in words if (size := sum(map(str.isalnum, w.text))) > 2]
    return sum(size for size, sure in sizes if sure), sum(size for size, sure in sizes if not sure)


def _ink(picture: Image.Image, paper: int) -> int:
    shades = picture.histogram()
    return sum(shades[: max(paper - _INK, 0)] + shades[paper + _INK :])


def _overlaps(word: Word, others: list[Word]) -> bool:
    left, top, right, bottom = word.box
    boxes = (other.box for other in others)
    return any(a < right and left < c and b < bottom and top < d for a, b, c, d in boxes)

"""Read the words in a picture, whichever way up it is."""

import hashlib
from functools import cached_property

from PIL import Image, ImageDraw, ImageOps

from guardrail.pdf import tesseract
from guardrail.pdf.cleaning import INK, cleaned, skew_of, straightened
from guardrail.pdf.reading import OcrResult, Turn, is_sure, letters
from guardrail.pdf.tesseract import PAGE, SPARSE, OcrWord, paper_of, scaled

# In pixels.
_LONGEST_SIDE, _SMALL_SIDE, _SLIVER = 6000, 1300, 16
_TURN = Image.Transpose
_TURNS = {90: _TURN.ROTATE_270, 180: _TURN.ROTATE_180, 270: _TURN.ROTATE_90}


class Ocr:
    """It reads the text in pictures. Its methods raise `OcrError`."""

    def __init__(self) -> None:
        self._known: dict[bytes, list[OcrResult]] = {}

    @cached_property
    def languages(self) -> list[str]:
        return tesseract.installed_languages()

    def read(self, picture: Image.Image, rotation: int = 0) -> list[OcrResult]:
        """A reading for each way up that shows words, the best first."""
        picture = ImageOps.autocontrast(picture.convert("L"))
        paper = paper_of(picture)
        if not (inked := picture.point(lambda shade: abs(shade - paper) > 16).getbbox()):
            return []
        left, top, right, bottom = inked
        right, bottom = min(right + 8, picture.width), min(bottom + 8, picture.height)
        inked = (max(left - 8, 0), max(top - 8, 0), right, bottom)
        part = scaled(inked, 1 / picture.width, 1 / picture.height)
        side, picture = max(picture.size), picture.crop(inked)
        key = hashlib.sha256(b"%d %b" % (picture.width, picture.tobytes())).digest()
        if key not in self._known:
            factor = 2 if side < _SMALL_SIDE else min(1, _LONGEST_SIDE / max(picture.size))
            picture = ImageOps.invert(picture) if paper < 100 else picture
            size = (max(1, round(picture.width * factor)), max(1, round(picture.height * factor)))
            self._known[key] = self._read_turning(picture.resize(size), _TURNS.get(rotation))
        return [reading._replace(part=part) for reading in self._known[key]]

    def words(self, picture: Image.Image, mode: str) -> list[OcrWord]:
        return tesseract.words_in([picture], mode, self.languages)[0]

    def _read_turning(self, picture: Image.Image, first: Turn) -> list[OcrResult]:
        readings = [self._read(picture, first)]
        sure, unsure = letters(readings[0].words)
        is_empty = len(readings[0].words) < 2 and not unsure
        if sure > 2 * unsure or is_empty or min(picture.size) < 2 * _SLIVER:
            return readings
        turns = [t for t in (None, *_TURNS.values(), _TURN.FLIP_TOP_BOTTOM) if t != first]
        tries = tesseract.words_in([_turned(picture, t) for t in turns], SPARSE, self.languages)
        counts = [letters(words)[0] for words in tries]
        for turn, count in zip(turns, counts, strict=True):
            if count > max(4, sure / 2, 0.6 * max(counts)):
                readings.append(self._read(picture, turn))
        return sorted(readings, key=lambda reading: -letters(reading.words)[0])

    def _read(self, picture: Image.Image, turn: Turn) -> OcrResult:
        """Page analysis passes over table cells and labels, so what it leaves is read again."""
        skewed, paper = _turned(picture, turn), paper_of(picture)
        is_paper = _ink(picture, paper) < 0.25 * picture.width * picture.height
        skew = skew_of(skewed) if is_paper else 0
        picture = cleaned(straightened(skewed, skew)) if is_paper else skewed
        words = self.words(picture, PAGE) if min(picture.size) >= 2 * _SLIVER else []
        rest = picture.copy()
        for word in filter(is_sure, words):
            left, top, right, bottom = scaled(word.box, *picture.size)
            ImageDraw.Draw(rest).rectangle((left - 3, top - 3, right + 3, bottom + 3), paper)
        if not words or _ink(rest, paper) > 30:
            more = self.words(rest, SPARSE)
            better = list(filter(is_sure, more))
            words = [word for word in words if is_sure(word) or not _overlaps(word, better)]
            words += [word for word in more if not _overlaps(word, words)]
        words = [word for word in words if not _is_black_box(word, picture)]
        return OcrResult(words, turn, skew, picture.size, skewed.size, is_paper)


def _turned(picture: Image.Image, turn: Turn) -> Image.Image:
    return picture if turn is None else picture.transpose(turn)


def _is_black_box(word: OcrWord, picture: Image.Image) -> bool:
    shades = picture.crop(scaled(word.box, *picture.size)).histogram()
    return not is_sure(word) and sum(shades[:INK]) > 0.85 * sum(shades)


def _ink(picture: Image.Image, paper: int) -> int:
    shades = picture.histogram()
    return sum(shades[: max(paper - INK, 0)] + shades[paper + INK :])


def _overlaps(word: OcrWord, others: list[OcrWord]) -> bool:
    left, top, right, bottom = word.box
    boxes = (other.box for other in others)
    return any(a < right and left < c and b < bottom and top < d for a, b, c, d in boxes)

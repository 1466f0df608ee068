"""Read pictures with Tesseract, whichever way up they are."""

import hashlib
import io
import os
import shutil
import subprocess
from functools import cached_property
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageOps

from guardrail.pdf.finder import Finder
from guardrail.pdf.layout import Box, Layout
from guardrail.pdf.log import Hit

_SECONDS = 300
_SURE = 70
_LONGEST_SIDE, _SMALL_SIDE = 6000, 1300
_BORDER = 12
_PAGE, _SPARSE = "3", "11"
_TURN = Image.Transpose
_TURNS = {90: _TURN.ROTATE_270, 180: _TURN.ROTATE_180, 270: _TURN.ROTATE_90}


class OcrError(Exception):
    """Its argument is the reason for the log."""


class Word(NamedTuple):
    text: str
    box: Box
    # The box of its line.
    line: Box
    confidence: float


class Reading(NamedTuple):
    """Boxes are in fractions of the picture after `turn`."""

    words: list[Word]
    turn: Image.Transpose | None
    aspect: float

    def letters(self, *, sure: bool) -> int:
        sizes = (
            sum(map(str.isalnum, word.text))
            for word in self.words
            if (word.confidence >= _SURE) == sure
        )
        return sum(size for size in sizes if size > 2)

    @property
    def is_illegible(self) -> bool:
        return self.letters(sure=False) > max(60, 2 * self.letters(sure=True))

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
        return {
            None: (left, top, right, bottom),
            _TURN.ROTATE_90: (1 - bottom, left, 1 - top, right),
            _TURN.ROTATE_180: (1 - right, 1 - bottom, 1 - left, 1 - top),
            _TURN.ROTATE_270: (top, 1 - right, bottom, 1 - left),
            _TURN.FLIP_TOP_BOTTOM: (left, 1 - bottom, right, 1 - top),
        }[self.turn]


class Ocr:
    def __init__(self) -> None:
        self._known: dict[bytes, list[Reading]] = {}

    @cached_property
    def languages(self) -> list[str]:
        listing = _tesseract(["--list-langs"], b"").splitlines()[1:]
        return sorted(set(listing) - {"osd"}, key=lambda each: (each != "eng", each))

    def read(self, picture: Image.Image, rotation: int = 0) -> list[Reading]:
        """A reading for each way up that shows words, the best first. Raises `OcrError`."""
        picture = picture.convert("L")
        darkest, lightest = picture.getextrema()
        if darkest == lightest:
            return []
        key = hashlib.sha256(b"%d %b" % (picture.width, picture.tobytes())).digest()
        if key not in self._known:
            self._known[key] = self._read_turning(_prepared(picture), _TURNS.get(rotation))
        return self._known[key]

    def _read_turning(self, picture: Image.Image, first: Image.Transpose | None) -> list[Reading]:
        readings: list[Reading] = []
        for turn in dict.fromkeys([first, None, *_TURNS.values(), _TURN.FLIP_TOP_BOTTOM]):
            turned = picture if turn is None else picture.transpose(turn)
            reading = Reading(self._read_upright(turned), turn, turned.width / turned.height)
            readings.append(reading)
            sure, unsure = reading.letters(sure=True), reading.letters(sure=False)
            if sure > 2 * unsure or (len(readings) == 1 and len(reading.words) < 2 and not unsure):
                break
        readings.sort(key=lambda reading: -reading.letters(sure=True))
        return readings[:1] + [each for each in readings[1:] if each.letters(sure=True) > 5]

    def _read_upright(self, picture: Image.Image) -> list[Word]:
        """Page analysis passes over table cells and labels, so what it leaves is read again."""
        words = self.words(picture, _PAGE)
        rest, paper = picture.copy(), _paper(picture)
        sure = [word for word in words if word.confidence >= _SURE]
        for word in sure:
            left, top, right, bottom = scaled(word.box, *picture.size)
            ImageDraw.Draw(rest).rectangle((left - 3, top - 3, right + 3, bottom + 3), paper)
        shades = rest.histogram()
        if sure and sum(shades[: max(paper - 60, 0)] + shades[paper + 60 :]) < 30:
            return words
        more = self.words(rest, _SPARSE)
        better = [word for word in more if word.confidence >= _SURE]
        kept = [w for w in words if w.confidence >= _SURE or not _overlaps(w, better)]
        return kept + [word for word in more if not _overlaps(word, kept)]

    def words(self, picture: Image.Image, mode: str) -> list[Word]:
        file = io.BytesIO()
        ImageOps.expand(picture, _BORDER, _paper(picture)).save(file, "PPM")
        arguments = ["stdin", "stdout", "--psm", mode, "--dpi", "300"]
        arguments += ["-l", "+".join(self.languages), "-c", "tessedit_create_tsv=1"]
        words, line = [], (0.0, 0.0, 0.0, 0.0)
        for row in _tesseract(arguments, file.getvalue()).split("\n")[1:-1]:
            fields = row.split("\t")
            left, top, width, height = map(int, fields[6:10])
            left, top = left - _BORDER, top - _BORDER
            box = scaled((left, top, left + width, top + height), *(1 / n for n in picture.size))
            if fields[0] == "4":
                line = box
            elif text := fields[11].strip():
                # A word that Tesseract turned by itself is read when the picture is turned.
                is_sideways = len(text) > 3 and height > 1.5 * width
                words.append(Word(text, box, line, 0 if is_sideways else float(fields[10])))
        return words


def scaled(box: Box, across: float, down: float) -> Box:
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


def _overlaps(word: Word, others: list[Word]) -> bool:
    left, top, right, bottom = word.box
    return any(
        a < right and left < c and b < bottom and top < d for _, (a, b, c, d), _, _ in others
    )


def _paper(picture: Image.Image) -> int:
    shades = picture.histogram()
    return shades.index(max(shades))


def _prepared(picture: Image.Image) -> Image.Image:
    picture = ImageOps.autocontrast(picture)
    if _paper(picture) < 100:
        picture = ImageOps.invert(picture)
    side = max(picture.size)
    factor = 2 if side < _SMALL_SIDE else min(1, _LONGEST_SIDE / side)
    size = (max(1, round(picture.width * factor)), max(1, round(picture.height * factor)))
    return picture.resize(size, Image.Resampling.LANCZOS)


def _tesseract(arguments: list[str], data: bytes) -> str:
    if not (program := shutil.which("tesseract")):
        raise OcrError("tesseract_missing")
    try:
        return subprocess.run(
            [program, *arguments],
            input=data,
            capture_output=True,
            check=True,
            timeout=_SECONDS,
            # Its threads cost several times the CPU and save little time.
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
        ).stdout.decode("utf-8", "replace")
    except (OSError, subprocess.SubprocessError):
        raise OcrError("ocr_failed") from None

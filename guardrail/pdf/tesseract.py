"""Run the Tesseract program."""

import io
import os
import shutil
import subprocess
from typing import NamedTuple

from PIL import Image, ImageOps

from guardrail.pdf.layout import Box

# Its ways to divide a picture.
PAGE, BLOCK, SPARSE = "3", "6", "11"
_SECONDS = 300
_BORDER = 12
_LINE_LEVEL = "4"


class OcrError(Exception):
    """OCR has failed. The argument is the reason for the log."""


class OcrWord(NamedTuple):
    """This is one word that OCR has read, with its box and its confidence."""

    text: str
    # In fractions of the picture.
    box: Box
    line: Box
    confidence: float


def installed_languages() -> list[str]:
    listing = _run(["--list-langs"], b"").splitlines()[1:]
    return sorted(set(listing) - {"osd"}, key=lambda each: (each != "eng", each))


def words_in(pictures: list[Image.Image], mode: str, languages: list[str]) -> list[list[OcrWord]]:
    first, *others = (ImageOps.expand(each, _BORDER, paper_of(each)) for each in pictures)
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    arguments = ["stdin", "stdout", "--psm", mode, "--dpi", "300", "-l", "+".join(languages)]
    words: list[list[OcrWord]] = [[] for _ in pictures]
    line = (0.0, 0.0, 0.0, 0.0)
    for row in _run([*arguments, "-c", "tessedit_create_tsv=1"], file.getvalue()).split("\n")[1:-1]:
        fields = row.split("\t")
        index, (left, top, width, height) = int(fields[1]) - 1, map(int, fields[6:10])
        left, top, picture = left - _BORDER, top - _BORDER, pictures[index]
        box = scaled((left, top, left + width, top + height), 1 / picture.width, 1 / picture.height)
        if fields[0] == _LINE_LEVEL:
            line = box
        elif text := fields[11].strip():
            # A word that Tesseract turned by itself is read properly when the picture is turned.
            is_sideways = len(text) > 3 and height > 1.5 * width
            words[index].append(OcrWord(text, box, line, 0 if is_sideways else float(fields[10])))
    return words


def scaled(box: Box, across: float, down: float) -> Box:
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


def paper_of(picture: Image.Image) -> int:
    shades = picture.histogram()
    return shades.index(max(shades))


def _run(arguments: list[str], data: bytes) -> str:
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

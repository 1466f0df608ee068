"""Make a scan easier to read: straighten it, and take out grain, rules and underlines."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from guardrail.pdf.layout import Box
from guardrail.pdf.tesseract import paper_of

Mask = NDArray[np.bool_]
# How much darker than the paper ink is.
INK, _GRAIN = 60, 28
# In pixels: a rule is longer than any letter, and thin.
_RULE_LENGTH, _RULE_THICKNESS = 90, 9
_ANGLES = np.arange(-24, 25) / 4
_SAMPLES = 40_000


def skew_of(picture: Image.Image) -> float:
    """The turn, in degrees, that gathers the ink into the sharpest rows."""
    ys, xs = np.nonzero(np.asarray(picture) < paper_of(picture) - INK)
    if len(ys) < 100:
        return 0.0
    step = len(ys) // _SAMPLES + 1
    ys, xs = ys[::step], xs[::step]

    def sharpness(degrees: float) -> int:
        rows = ((ys - xs * math.tan(math.radians(degrees))) // 2).astype(np.int64)
        return int(np.square(np.bincount(rows - rows.min())).sum())

    best = float(max(_ANGLES, key=sharpness))
    return best if sharpness(best) > 1.1 * sharpness(0) else 0.0


def straightened(picture: Image.Image, degrees: float) -> Image.Image:
    return picture.rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor=paper_of(picture))


def as_skewed(box: Box, degrees: float, straight: tuple[int, int], skewed: tuple[int, int]) -> Box:
    """Where a box of the straightened picture was before. Both are in fractions."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = [
        ((x - 0.5) * straight[0], (y - 0.5) * straight[1]) for x in box[::2] for y in box[1::2]
    ]
    xs = [(x * cos - y * sin) / skewed[0] + 0.5 for x, y in corners]
    ys = [(x * sin + y * cos) / skewed[1] + 0.5 for x, y in corners]
    return min(xs), min(ys), max(xs), max(ys)


def cleaned(picture: Image.Image) -> Image.Image:
    shades, paper = np.array(picture), paper_of(picture)
    ink = shades < paper - INK
    across, down = _rules(ink), _rules(ink.T).T
    # Where two rules meet, neither is thin.
    crossings = _grown(across.T, _RULE_THICKNESS).T & _grown(down, _RULE_THICKNESS)
    is_grain = np.abs(shades.astype(np.int16) - paper) < _GRAIN
    shades[across | down | crossings | is_grain] = paper
    return Image.fromarray(shades)


def _rules(ink: Mask) -> Mask:
    # A scanned rule wanders by a pixel.
    wide = ink | np.roll(ink, 1, 0) | np.roll(ink, -1, 0)
    long = _runs(wide.T, _RULE_LENGTH).T
    return long & ~_runs(ink, _RULE_THICKNESS)


def _runs(mask: Mask, length: int) -> Mask:
    """What lies in an unbroken stretch of this length down a column."""
    starts, covered = mask.copy(), 1
    while covered < length:
        step = min(covered, length - covered)
        starts[:-step] &= starts[step:].copy()
        starts[-step:] = False
        covered += step
    return _spread(starts, length)


def _spread(mask: Mask, length: int) -> Mask:
    covered = 1
    while covered < length:
        step = min(covered, length - covered)
        mask[step:] |= mask[:-step].copy()
        covered += step
    return mask


def _grown(mask: Mask, reach: int) -> Mask:
    return _spread(_spread(mask.copy(), reach)[::-1], reach)[::-1]

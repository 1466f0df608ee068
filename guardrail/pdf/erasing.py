"""Delete glyphs, paths and pixels from a page, then paint boxes where they stood."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pymupdf
from numpy.typing import NDArray

from guardrail.pdf.filtering import drop_glyphs
from guardrail.pdf.glyphs import INVISIBLE, Glyphs, codes_on
from guardrail.pdf.layout import Box, Layout
from guardrail.pdf.objects import Obj

mu: Obj = pymupdf
# In font sizes from the baseline.
_TOP, _BOTTOM, _MIDDLE = 0.8, 0.22, 0.3


class Erased(NamedTuple):
    boxes: list[Obj]
    # False if a glyph would not go. Half a value matches nothing, so the verifier would pass it.
    is_complete: bool


class _Run(NamedTuple):
    """Neighbouring glyphs on one line."""

    first: int
    start: float
    end: float
    level: float
    size: float
    radians: float

    @property
    def matrix(self) -> Obj:
        return mu.Matrix(math.degrees(self.radians))

    @property
    def rect(self) -> Obj:
        top, bottom = self.level - _TOP * self.size, self.level + _BOTTOM * self.size
        return mu.Rect(self.start, top, self.end, bottom)

    @property
    def strip(self) -> Obj:
        """A whole box would also take glyphs from the lines above and below."""
        level, inset = self.level - _MIDDLE * self.size, min(0.12 * self.size, self.rect.width / 3)
        return mu.Rect(self.start + inset, level, self.end - inset, level + 0.01) * self.matrix


def erase(page: Obj, glyphs: Glyphs, items: list[int], areas: list[Box]) -> Erased:
    """Delete these glyphs and all that is pictured in `areas`."""
    chosen = glyphs.with_doubles(items)
    runs = list(_runs(glyphs.layout, chosen))
    is_complete = not runs or _delete_glyphs(page, glyphs, chosen, runs)
    boxes = [mu.Rect(area) for area in areas]
    scanned = boxes + list(_over_scans(page, glyphs, runs))
    if scanned:
        art = mu.PDF_REDACT_LINE_ART_REMOVE_IF_COVERED if areas else mu.PDF_REDACT_LINE_ART_NONE
        _apply(page, scanned, mu.PDF_REDACT_TEXT_NONE, mu.PDF_REDACT_IMAGE_PIXELS, art)
    is_blank = np.fromiter(map(str.isspace, glyphs.layout.texts), np.bool_)
    others = glyphs.centres[~chosen & ~is_blank]
    shapes = [(run.rect, run.matrix) for run in runs if not _would_hide(run, others)]
    _paint(page, shapes + [(box, mu.Matrix(0)) for box in boxes])
    return Erased(boxes + [run.rect * run.matrix for run in runs], is_complete)


def _runs(layout: Layout, chosen: NDArray[np.bool_]) -> Iterator[_Run]:
    items = np.flatnonzero(chosen)
    if not len(items):
        return
    along, level, size = layout.along[items], layout.level[items], layout.size[items]
    ends = along + layout.width[items]
    is_break = (np.abs(np.diff(level)) > 0.1 * size[1:]) | (np.diff(layout.angle[items]) != 0)
    is_break |= (np.abs(along[1:] - ends[:-1]) > 0.9 * size[1:]) | (np.diff(items) != 1)
    for start, end in pairwise([0, *(np.flatnonzero(is_break) + 1), len(items)]):
        first, extent = int(items[start]), (along[start:end].min(), ends[start:end].max())
        yield _Run(first, *extent, level[start], size[start], layout.radians[first])


def _delete_glyphs(page: Obj, glyphs: Glyphs, chosen: NDArray[np.bool_], runs: list[_Run]) -> bool:
    document, expected = page.parent, glyphs.codes_without(chosen)
    before = {key: document.xref_get_key(page.xref, key)[1] for key in ("Contents", "Resources")}
    # Annotations take every glyph that they touch, so they can't tell crossing texts apart.
    if all(abs(math.sin(2 * run.radians)) < 0.01 for run in runs):
        _apply(page, [run.strip for run in runs], mu.PDF_REDACT_TEXT_REMOVE, 0, 0)
        if codes_on(page) == expected:
            return True
        for key, value in before.items():
            document.xref_set_key(page.xref, key, value)
    drop_glyphs(page, glyphs, chosen)
    return not Counter(codes_on(page)) - Counter(expected)


def _apply(page: Obj, rects: list[Obj], text: int, images: int, art: int) -> None:
    native = mu.mupdf.pdf_page_from_fz_page(page.this)
    for rect in rects:
        annotation = mu.mupdf.pdf_create_annot_raw(native, mu.PDF_ANNOT_REDACT)
        mu.mupdf.pdf_set_annot_rect(annotation, mu.mupdf.FzRect(*rect))
    options = mu.mupdf.PdfRedactOptions()
    options.black_boxes, options.text = 0, text
    options.image_method, options.line_art = images, art
    mu.mupdf.pdf_redact_page(native.doc(), native, options)
    page.parent.xref_set_key(page.xref, "Annots", "null")


def _over_scans(page: Obj, glyphs: Glyphs, runs: list[_Run]) -> Iterator[Obj]:
    """Text that is invisible, or under an image, is what OCR made of that image's pixels."""
    if not runs or not page.get_images():
        return
    log = enumerate(page.get_bboxlog())
    images = [(at, mu.Rect(box)) for at, (kind, box) in log if "-im" in kind]
    for run in runs:
        span, margin = glyphs.span(run.first), 0.12 * run.size
        box = (run.rect + (-margin, -margin, margin, margin)) * run.matrix  # noqa: RUF005
        is_unseen = span["type"] == INVISIBLE or span["opacity"] == 0
        if any(box.intersects(rect) and (is_unseen or at > span["seqno"]) for at, rect in images):
            yield box


def _would_hide(run: _Run, centres: NDArray[np.float64]) -> bool:
    cos, sin, rect = math.cos(run.radians), math.sin(run.radians), run.rect
    along, level = centres @ (cos, sin), centres @ (-sin, cos)
    inside = (rect.x0 < along) & (along < rect.x1) & (rect.y0 < level) & (level < rect.y1)
    return int(inside.sum()) > 1


def _paint(page: Obj, shapes: list[tuple[Obj, Obj]]) -> None:
    to_pdf, lines = ~page.transformation_matrix, []
    for rect, matrix in shapes:
        placing = " ".join(f"{number:.5f}" for number in matrix * to_pdf)
        box = " ".join(f"{number:.2f}" for number in (rect.x0, rect.y0, rect.width, rect.height))
        lines.append(f"q 0 g {placing} cm {box} re f Q")
    data = b"q\n%b\nQ\n%b" % (page.read_contents(), "\n".join(lines).encode())
    document = page.parent
    document.update_object(xref := document.get_new_xref(), "<<>>")
    document.update_stream(xref, data, compress=False)
    page.set_contents(xref)

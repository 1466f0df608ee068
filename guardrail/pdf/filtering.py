"""Drop single glyphs with the content filter behind MuPDF's redaction. Exact, but slow."""

from ctypes import c_int

import numpy as np
import pymupdf
from numpy.typing import NDArray

from guardrail.pdf.glyphs import Glyphs
from guardrail.pdf.objects import Obj

mu: Obj = pymupdf
# Origins are compared in twentieths of a point.
_GRID = 20


class _ByOrigin(mu.mupdf.PdfSanitizeFilterOptions2):  # type: ignore[misc]
    def __init__(self, page: Obj, glyphs: Glyphs, chosen: NDArray[np.bool_]) -> None:
        super().__init__()
        self.use_virtual_text_filter()
        a, b, c, d, e, f = ~page.transformation_matrix * _GRID
        xs, ys = (glyphs.origins @ [[a, b], [c, d]] + (e, f)).T
        self._dropped: dict[tuple[int, int], set[int]] = {}
        self._kept: set[tuple[int, int, int]] = set()
        for x, y, text, is_chosen in zip(xs, ys, glyphs.layout.texts, chosen, strict=True):
            if is_chosen:
                for i, j in np.ndindex(3, 3):
                    cell = (round(x) + i - 1, round(y) + j - 1)
                    self._dropped.setdefault(cell, set()).add(ord(text[0]))
            else:
                self._kept.add((round(x), round(y), ord(text[0])))

    def text_filter(self, _: Obj, codes: Obj, count: int, glyph: Obj, ctm: Obj, *__: Obj) -> int:
        x = round((glyph.e * ctm.a + glyph.f * ctm.c + ctm.e) * _GRID)
        y = round((glyph.e * ctm.b + glyph.f * ctm.d + ctm.f) * _GRID)
        if (x, y) not in self._dropped:
            return 0
        # Text that was typed over other text may start at the very same point.
        code = c_int.from_address(int(codes)).value if count else 0
        return int(code in self._dropped[x, y] or (x, y, code) not in self._kept)


class _Factory(mu.mupdf.PdfFilterFactory2):  # type: ignore[misc]
    def __init__(self, options: Obj) -> None:
        super().__init__()
        self.use_virtual_filter()
        self._options = options

    def filter(self, _: Obj, *arguments: Obj) -> Obj:
        return mu.mupdf.ll_pdf_new_sanitize_filter(*arguments, self._options.internal())


def drop_glyphs(page: Obj, glyphs: Glyphs, chosen: NDArray[np.bool_]) -> None:
    factory, settings = _Factory(_ByOrigin(page, glyphs, chosen)), mu.mupdf.PdfFilterOptions()
    settings.recurse, settings.instance_forms, settings.ascii = 0, 1, 1
    settings.add_factory(factory.internal())
    native = mu.mupdf.pdf_page_from_fz_page(page.this)
    mu.mupdf.pdf_filter_page_contents(native.doc(), native, settings)

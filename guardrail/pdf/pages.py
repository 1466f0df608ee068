"""Find and delete what the sheets of a laid-open document draw."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import pymupdf
from PIL import Image

from guardrail.pdf.erasing import erase
from guardrail.pdf.finder import Finder
from guardrail.pdf.fonts import FontCheck
from guardrail.pdf.glyphs import Glyphs, is_unreadable
from guardrail.pdf.layout import Box, Found, without_repeats
from guardrail.pdf.log import Recorder, VerificationProblem
from guardrail.pdf.objects import Obj
from guardrail.pdf.ocr import Ocr
from guardrail.pdf.page_breaks import across_pages
from guardrail.pdf.sheets import DRAWING, Sheet
from guardrail.pdf.tesseract import OcrError, scaled
from guardrail.pdf.views import views, zoom_for

mu: Obj = pymupdf


class _Searched(NamedTuple):
    sheet: int
    glyphs: Glyphs
    found: list[Found]


class PageRedactor:
    """It removes what is to go from the pages, as text and as pictures."""

    def __init__(
        self,
        document: Obj,
        sheets: list[Sheet],
        ocr: Ocr,
        finder: Finder,
        record: Recorder,
        redacted: bool,
    ) -> None:
        self._document, self._sheets, self._ocr = document, sheets, ocr
        self._finder, self._record, self._redacted = finder, record, redacted
        # Added sheets come first, since a page's own copy of a pattern is made from the original.
        self._order = sorted(range(len(sheets)), key=lambda at: sheets[at].place == "page_text")
        # What is left of each sheet's text, and how many values were known when it was searched.
        self._left: dict[int, tuple[list[str], int]] = {}
        # The sheets with a font that does not say what its glyphs mean.
        self.unreadable: set[int] = set()
        # Where something was erased on each sheet, in the page's own coordinates.
        self.erased: dict[int, list[Box]] = {}

    def redact_text(self, step: Callable[[], object], *, check_fonts: bool) -> None:
        # A page waits for the next, on which a value may end.
        waiting, fonts = None, FontCheck()
        for index in self._order:
            searched = self._search(index, fonts if check_fonts else None)
            if waiting:
                pairs = across_pages(waiting.glyphs.layout, searched.glyphs.layout, self._finder)
                for first, second in pairs:
                    waiting.found.append(first)
                    searched.found.append(second)
                self._finish(waiting)
            if self._sheets[index].place == "page_text":
                waiting = searched
            else:
                self._finish(searched)
            step()
        if waiting:
            self._finish(waiting)
        if check_fonts:
            with suppress(OcrError):
                self.unreadable |= fonts.misleading_sheets(self._ocr)
                self._record.checked("fonts")

    def redact_rest(self, step: Callable[[], object]) -> None:
        """Pictured words, and values that stand without their cue before they stand with it."""
        needles = self._finder.needles
        for index in self._order:
            areas, (texts, known) = self._search_pictures(index), self._left.pop(index)
            if areas or (known < needles.learned and any(map(needles.find_learned, texts))):
                glyphs = Glyphs(self._document[index])
                self._erase(index, glyphs, glyphs.layout.find_known(self._finder), areas)
            step()

    def _search(self, index: int, fonts: FontCheck | None) -> _Searched:
        page = self._document[index]
        glyphs = Glyphs(page)
        if fonts:
            fonts.add(index, page, glyphs)
        text = "".join(glyphs.layout.texts)
        if is_unreadable(text):
            self.unreadable.add(index)
        found = glyphs.layout.find(self._finder, redacted=self._redacted)
        if self._sheets[index].place == "form_field":
            found += [Found(hit, list(range(len(glyphs)))) for hit in self._finder.find_part(text)]
        self._left[index] = (glyphs.layout.texts_without(found), self._finder.needles.learned)
        return _Searched(index, glyphs, found)

    def _finish(self, searched: _Searched) -> None:
        if searched.found:
            self._erase(searched.sheet, searched.glyphs, without_repeats(searched.found), [])

    def _erase(self, index: int, glyphs: Glyphs, found: list[Found], areas: list[Box]) -> None:
        document, sheet = self._document, self._sheets[index]
        page = document[index]
        self._record.removed([hit for hit, _ in found], sheet.place, sheet.page)
        items = {item for _, items in found for item in items}
        if index in self.unreadable:
            items.update(item for area in areas for item in glyphs.within(area).tolist())
        boxes, is_complete = erase(page, glyphs, sorted(items), areas)
        if not is_complete:
            self._record.log.problems.append(
                VerificationProblem(sheet.place, "not_removable", sheet.page)
            )
        to_pdf = ~page.transformation_matrix
        self.erased.setdefault(index, []).extend(tuple(box * to_pdf) for box in boxes)
        kind, reference = document.xref_get_key(page.xref, DRAWING[1:])
        if kind == "xref":
            drawing = int(reference.split()[0])
            document.update_stream(drawing, page.read_contents())
            resources = document.xref_get_key(page.xref, "Resources")[1]
            document.xref_set_key(drawing, "Resources", resources)

    @cached_property
    def _pictured(self) -> list[int]:
        return [at for at in self._order if self._sheets[at].has_pictures or at in self.unreadable]

    @cached_property
    def _views(self) -> list[Obj]:
        data = self._document.tobytes(encryption=mu.PDF_ENCRYPT_NONE)
        return [mu.open("pdf", view) for view in views(data, self._pictured, self.unreadable)]

    def _search_pictures(self, index: int) -> list[Box]:
        sheet, areas = self._sheets[index], []
        counted: set[str] = set()
        if not sheet.has_pictures and index not in self.unreadable:
            return []
        for view in self._views:
            page = view[index]
            zoom = zoom_for(page.rect.width, page.rect.height)
            pixmap = page.get_pixmap(matrix=mu.Matrix(zoom, zoom), colorspace=mu.csGRAY)
            picture = Image.frombytes("L", (pixmap.width, pixmap.height), pixmap.samples)
            try:
                readings = self._ocr.read(picture, sheet.rotation)
            except OcrError:
                return []  # the verifier reports it
            redacted = self._redacted or index in self.erased
            found = [f for each in readings for f in each.find(self._finder, redacted=redacted)]
            hits = [hit for hit, _ in found if hit.value not in counted]
            self._record.removed(hits, "picture", sheet.page)
            counted.update(hit.value for hit in hits)
            size = (pixmap.width / zoom, pixmap.height / zoom)
            back = ~page.transformation_matrix * self._document[index].transformation_matrix
            boxes = (scaled(box, *size) for _, boxes in found for box in boxes)
            areas += [tuple(mu.Rect(box) * back) for box in boxes]
        return list(dict.fromkeys(areas))

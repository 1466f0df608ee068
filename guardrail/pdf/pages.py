"""Find and delete what the sheets of a laid-open document draw."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import pymupdf
from PIL import Image

from guardrail.pdf.erasing import erase
from guardrail.pdf.finder import Finder
from guardrail.pdf.glyphs import Glyphs, is_unreadable
from guardrail.pdf.layout import Box, Found, across_pages, without_repeats
from guardrail.pdf.log import Recorder
from guardrail.pdf.objects import Obj
from guardrail.pdf.ocr import Ocr, OcrError, scaled
from guardrail.pdf.sheets import DRAWING, Sheet
from guardrail.pdf.views import views, zoom_for

mu: Obj = pymupdf


class PageRedactor:
    def __init__(
        self,
        data: bytes,
        password: str,
        sheets: list[Sheet],
        ocr: Ocr,
        finder: Finder,
        record: Recorder,
        redacted: bool,
    ) -> None:
        self.document = mu.open("pdf", data)
        if self.document.needs_pass:
            self.document.authenticate(password)
        self._password, self._sheets, self._ocr = password, sheets, ocr
        self._finder, self._record, self._redacted = finder, record, redacted
        self._found: dict[int, list[Found]] = defaultdict(list)
        # Each sheet's text, and how many values were known when it was searched.
        self._searched: dict[int, tuple[list[str], int]] = {}
        # The sheets with a font that does not say what its glyphs mean.
        self.unreadable: set[int] = set()

    def search(self, step: Callable[[], object]) -> None:
        previous = None
        for index, sheet in enumerate(self._sheets):
            layout = Glyphs(self.document[index]).layout
            text = "".join(layout.texts)
            self._found[index] += layout.find(self._finder, redacted=self._redacted)
            if sheet.place == "form_field":
                everything = list(range(len(layout.texts)))
                self._found[index] += [Found(h, everything) for h in self._finder.find_part(text)]
            elif sheet.place == "page_text" and previous:
                for first, second in across_pages(previous, layout, self._finder):
                    self._found[index - 1].append(first)
                    self._found[index].append(second)
            if is_unreadable(text):
                self.unreadable.add(index)
            texts = [reading for reading, _ in layout.readings]
            self._searched[index] = (texts, self._finder.needles.learned)
            previous = layout
            step()

    def erase(self, step: Callable[[], object]) -> None:
        # Added sheets come first, since a page's own copy of a pattern is made from the original.
        for index in reversed(range(len(self._sheets))):
            self._erase_sheet(index)
            step()

    def _erase_sheet(self, index: int) -> None:
        sheet, found = self._sheets[index], self._found.pop(index, [])
        areas = self._search_pictures(index)
        if not (self._has_news(index, found) or found or areas):
            return
        page = self.document[index]
        glyphs = Glyphs(page)
        found = without_repeats(found + glyphs.layout.find_known(self._finder))
        self._record.removed([hit for hit, _ in found], sheet.place, sheet.page)
        items = {item for _, items in found for item in items}
        if index in self.unreadable:
            items.update(item for area in areas for item in glyphs.within(area).tolist())
        erase(page, glyphs, sorted(items), areas)
        kind, reference = self.document.xref_get_key(page.xref, DRAWING[1:])
        if kind == "xref":
            drawing = int(reference.split()[0])
            self.document.update_stream(drawing, page.read_contents())
            resources = self.document.xref_get_key(page.xref, "Resources")[1]
            self.document.xref_set_key(drawing, "Resources", resources)

    def _has_news(self, index: int, found: list[Found]) -> bool:
        """Whether a value that was detected further on also stands here, without its cue."""
        texts, known = self._searched.pop(index)
        needles = self._finder.needles
        return not found and known < needles.learned and any(map(needles.find, texts))

    @cached_property
    def _views(self) -> list[Obj]:
        data = self.document.tobytes(encryption=mu.PDF_ENCRYPT_NONE)
        return [mu.open("pdf", view) for view in views(data, "", self.unreadable)]

    def _search_pictures(self, index: int) -> list[Box]:
        sheet, areas, counted = self._sheets[index], [], set()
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
            found = [
                f for each in readings for f in each.find(self._finder, redacted=self._redacted)
            ]
            hits = [hit for hit, _ in found if hit.value not in counted]
            self._record.removed(hits, "picture", sheet.page)
            counted.update(hit.value for hit in hits)
            size = (pixmap.width / zoom, pixmap.height / zoom)
            areas += [scaled(box, *size) for _, boxes in found for box in boxes]
        return list(dict.fromkeys(areas))

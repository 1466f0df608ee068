"""Search a saved file with qpdf, PDFium and OCR, and say what remains or can't be checked."""

from collections.abc import Callable, Collection, Iterable

import pikepdf
import pypdfium2
import regex
from pikepdf import ContentStreamInstruction, Dictionary, Name, Stream
from PIL import Image

from guardrail.pdf import binary, files, second_reader
from guardrail.pdf.content import OPERATORS, ContentStream
from guardrail.pdf.finder import Finder
from guardrail.pdf.glyphs import is_unreadable
from guardrail.pdf.keys import key_of
from guardrail.pdf.log import Hit, VerificationProblem
from guardrail.pdf.objects import Node, Obj, draws, entries, name, spelling, walk
from guardrail.pdf.ocr import Ocr
from guardrail.pdf.page_breaks import across_pages
from guardrail.pdf.sheets import Sheet, lay_open
from guardrail.pdf.strings import Strings, text_of
from guardrail.pdf.stripping import unwanted
from guardrail.pdf.tesseract import OcrError
from guardrail.pdf.views import may_hold_words, views, zoom_for

REMAINS = "remains"
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")
_END_OF_FILE = regex.compile(rb"startxref\s+\d+\s+%%EOF")
_SHOWING = ("Tj", "TJ", "'", '"')


class Verifier:
    """It reads a redacted file anew, and reports whatever is left or could not be checked."""

    def __init__(self, finder: Finder, ocr: Ocr, step: Callable[[], object] = lambda: None) -> None:
        self._finder, self._ocr, self._step = finder, ocr, step
        self._strings = Strings(finder, redacted=True)
        self.problems: dict[VerificationProblem, None] = {}
        self.checks = dict.fromkeys(["page_text", "objects", "streams"])
        # The named strings of which a single word remains.
        self.parts_left: set[str] = set()

    def verify(self, data: bytes, password: str = "", unreadable: Collection[int] = ()) -> None:
        """`unreadable` numbers the pages whose text is already known to need OCR."""
        if len(_END_OF_FILE.findall(data)) > 1 + (b"/Linearized" in data[:1024]):
            self._report("file", "earlier_revision")
        with files.opened(data, password) as pdf:
            pages, streams = {page.obj.objgen for page in pdf.pages}, []
            for node in walk(pdf):
                self._check_object(node, pages)
                streams += [node] if isinstance(node.value, Stream) else []
            reached = {node.value.objgen for node in streams}
            for each in pdf.objects:
                is_index = name(each, "/Type") in ("/ObjStm", "/XRef")
                if isinstance(each, Stream) and not is_index and each.objgen not in reached:
                    self._report("unused_stream", "not_inspectable")
            sheets = lay_open(pdf, streams)
            images = [node for node in streams if may_hold_words(node.value)]
            for node in images:
                pdf.pages.append(_page_for(pdf, node.value))
            laid_open = files.saved(pdf, encrypted=False)
        with pypdfium2.PdfDocument(laid_open) as document:
            by_eye = self._check_text(document, sheets) | {number - 1 for number in unreadable}
            for index, node in enumerate(images, len(sheets)):
                self._check_image(document[index], node.page)
        if wanted := [i for i, sheet in enumerate(sheets) if sheet.has_pictures or i in by_eye]:
            for view in views(laid_open, wanted, by_eye):
                with pypdfium2.PdfDocument(view) as document:
                    for index in wanted:
                        page, sheet = document[index], sheets[index]
                        picture = second_reader.rendered(page, zoom_for(*page.get_size()))
                        self._check_picture(picture, "picture", sheet.page, sheet.rotation)
                        page.close()

    def _check_object(self, node: Node, pages: set[tuple[int, int]]) -> None:
        for _, kind in unwanted(node, pages):
            self._report(kind, "not_inspectable", node.page)
        self._check_entries(node)
        if draws(node):
            self._check_content(node)
        elif isinstance(node.value, Stream) and node.key != "/Contents":
            data, codec = binary.unpacked(node.value)
            self._remains(binary.find(node, data, self._finder), node.place, node.page)
            if binary.without_extras(data, codec) != data:
                self._report("image_metadata", "not_inspectable", node.page)

    def _check_entries(self, node: Node) -> None:
        for slot, value in entries(node.value):
            self._remains(self._strings.in_value(value, node, slot), node.place, node.page)
            if isinstance(value, pikepdf.String):
                self.parts_left |= self._finder.with_parts_in(text_of(value))
            if isinstance(slot, str):
                self._remains(self._strings.in_name(slot, node.key), node.place, node.page)

    def _check_content(self, node: Node) -> None:
        content, needles = ContentStream(node.value), self._finder.needles
        # A reader drops text that it can't place, such as text of size zero.
        stored = needles.find_named(content.shown_bytes().decode("latin-1"))
        self._remains([hit for hit in stored if len(hit.value) > 9], "content", node.page)
        for each in content.names:
            self._remains(self._strings.in_name(each), "content", node.page)
        if content.is_plain:
            return
        for line in content.without_text.splitlines():
            if b"%" in line and not content.has_inline_image:
                comment = line.partition(b"%")[2].decode("latin-1")
                self._remains(self._finder.find(comment, redacted=True), "content", node.page)
        for each in content.instructions():
            if isinstance(each, ContentStreamInstruction):
                if (operator := spelling(each.operator)) not in OPERATORS:
                    self._report("content", "not_inspectable", node.page)
                for operand in each.operands if operator not in _SHOWING else ():
                    inner = [value for _, value in entries(operand)]
                    for container in (pikepdf.Array([operand]), operand, *inner):
                        self._check_entries(node._replace(value=container, place="content"))

    def _check_text(self, document: Obj, sheets: list[Sheet]) -> set[int]:
        by_eye, previous = set(), None
        for index, sheet in enumerate(sheets):
            page = document[index]
            text, layout = second_reader.text_of(page)
            page.close()
            hits = [hit for hit, _ in layout.find(self._finder, redacted=True)]
            hits += self._finder.needles.find_named(text)
            if sheet.place == "form_field":
                hits += self._finder.find_part(text)
            elif sheet.place == "page_text" and previous:
                hits += [first.hit for first, _ in across_pages(previous, layout, self._finder)]
            self._remains(hits, sheet.place, sheet.page)
            self.parts_left |= self._finder.with_parts_in(text)
            if is_unreadable(text):
                by_eye.add(index)
            previous = layout
            self._step()
        return by_eye

    def _check_image(self, page: Obj, number: int | None) -> None:
        try:
            self._check_picture(second_reader.pixels_of(page), "image", number)
        except (pypdfium2.PdfiumError, StopIteration):
            self._report("image", "undecodable", number)
        page.close()

    def _check_picture(
        self, picture: Image.Image, place: str, page: int | None, rotation: int = 0
    ) -> None:
        try:
            readings = self._ocr.read(picture, rotation)
        except OcrError as error:
            self._report(place, error.args[0], page)
            return
        self.checks["ocr"] = None
        for reading in readings:
            found = reading.find(self._finder, redacted=True)
            self._remains([hit for hit, _ in found], place, page)
        for best in readings[:1]:
            is_foreign = any(map(_NOT_LATIN.search, self._finder.named))
            has_doubts = any(
                word.confidence < 60 and len(key_of(word.text)) > 1 for word in best.words
            )
            if is_foreign and has_doubts and self._ocr.languages == ["eng"]:
                self._report(place, "ocr_language_missing", page)
            elif best.is_illegible:
                self._report(place, "illegible", page)

    def _remains(self, hits: Iterable[Hit], place: str, page: int | None) -> None:
        for hit in hits:
            self.problems[VerificationProblem(place, REMAINS, page, hit.type)] = None

    def _report(self, place: str, reason: str, page: int | None = None) -> None:
        self.problems[VerificationProblem(place, reason, page)] = None


def _page_for(pdf: pikepdf.Pdf, image: Obj) -> pikepdf.Page:
    if not name(image):
        image["/Subtype"] = Name.Image
    page = Dictionary(
        Type=Name.Page,
        MediaBox=[0, 0, 100, 100],
        Resources=Dictionary(XObject=Dictionary(Image=image)),
        Contents=pdf.make_stream(b"100 0 0 100 0 0 cm /Image Do"),
    )
    return pikepdf.Page(page)

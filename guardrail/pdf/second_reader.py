"""Text and pixels as PDFium sees them. It shares no code with MuPDF, which did the removing."""

import math
import re
from ctypes import c_double

import pypdfium2.raw as pdfium
from PIL import Image

from guardrail.pdf.layout import Layout
from guardrail.pdf.objects import Obj

# PDFium puts a mark in place of a hyphen that ends a line, and joins the lines.
_HYPHENS = str.maketrans("\x02\ufffe", "--")
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")


def text_of(page: Obj) -> tuple[str, Layout]:
    """The page's text in PDFium's order, and its words with their places."""
    text_page = page.get_textpage()
    handle, count = text_page.raw, text_page.count_chars()
    text = text_page.get_text_range(errors="replace") if count else ""
    if len(text) != count:
        codes = (pdfium.FPDFText_GetUnicode(handle, at) for at in range(count))
        text = "".join(chr(c) if c < 0xD800 or 0xE000 <= c < 0x110000 else "\ufffd" for c in codes)
    words: list[str] = []
    rows: list[tuple[float, ...]] = []
    x, y, matrix, box = c_double(), c_double(), pdfium.FS_MATRIX(), pdfium.FS_RECTF()
    for word in _WORD.finditer(text):
        first = word.start()
        pdfium.FPDFText_GetCharOrigin(handle, first, x, y)
        pdfium.FPDFText_GetMatrix(handle, first, matrix)
        pdfium.FPDFText_GetLooseCharBox(handle, word.end() - 1, box)
        size = abs(pdfium.FPDFText_GetFontSize(handle, first)) * math.hypot(matrix.c, matrix.d)
        radians = math.atan2(matrix.b, matrix.a)
        cos, sin = math.cos(radians), math.sin(radians)
        width = ((box.right if cos > 0 else box.left) - x.value) * cos
        width += ((box.top if sin > 0 else box.bottom) - y.value) * sin
        end = word.end()
        has_space = text[end : end + 1] == " " and not pdfium.FPDFText_IsGenerated(handle, end)
        words.append(word[0].translate(_HYPHENS) + " " * has_space)
        rows.append((x.value, -y.value, -radians, max(width, 0), size))
    text_page.close()
    return text.translate(_HYPHENS), Layout.of(words, rows)


def rendered(page: Obj, zoom: float) -> Image.Image:
    picture: Image.Image = page.render(zoom, may_draw_forms=False).to_pil().convert("L")
    return picture


def pixels_of(page: Obj) -> Image.Image:
    """The one image of a page, at its own size and without its mask."""
    picture: Image.Image = next(page.get_objects()).get_bitmap().to_pil().convert("L")
    return picture

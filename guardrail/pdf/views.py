"""Copies of a laid-open document that are made to be rendered for OCR."""

import re
from collections.abc import Collection

import pikepdf
import pymupdf

from guardrail.pdf import files
from guardrail.pdf.content import ContentStream
from guardrail.pdf.objects import Obj, draws, get, is_image, name, walk

mu: Obj = pymupdf
_DPI, _MOST_PIXELS = 250, 30e6
_FAR = 30_000
# No legible word fits into a smaller image.
_NARROWEST, _SHORTEST = 5, 16
_FILL = rb"\s+[fFBb]\*?(?=\s|\Z)"
_BOX = re.compile(rb"(?<=\s)(re|m(?:(?:\s+[-.\d]+){2}\s+l){3,4})(?:\s+h)?" + _FILL)
_CLIP = re.compile(rb"(?<=\s)W\*?(?=\s)")
_LETTERS_AS_CLIP = re.compile(rb"(\s[cl](?:\s+[-.\dclhvy]+){60,}+\s+)W(\*?)\s+n(?=\s)")
_COLOUR = re.compile(
    rb"(?<![^\s])(?:(?:[-.\d]+\s+){1,4}(?:g|rg|k|scn?|G|RG|K|SCN?|Tr)|/\S+\s+(?:cs|CS|gs|sh|scn|SCN))"
    rb"(?=\s|\Z)"
)


def zoom_for(width: float, height: float) -> float:
    return min(_DPI / 72, float((_MOST_PIXELS / max(width * height, 1)) ** 0.5))


def may_hold_words(value: Obj) -> bool:
    if not is_image(value):
        return False
    sides = [get(value, "/Width"), get(value, "/Height")]
    if not all(isinstance(side, int) for side in sides):
        return True
    return bool(min(sides) >= _NARROWEST and max(sides) >= _SHORTEST)


def views(data: bytes, wanted: list[int], with_text: Collection[int]) -> list[bytes]:
    """The `wanted` sheets as they look, and with nothing covered, clipped, white or off the page.

    Text is left out, as it is read better without OCR, except on the sheets in `with_text`.
    """
    return [_view(data, with_text, False), _widened(_view(data, with_text, True), wanted)]


def _widened(data: bytes, wanted: list[int]) -> bytes:
    with mu.open("pdf", data) as document:
        for page in map(document.load_page, wanted):
            area, (_, _, width, height) = mu.Rect(page.rect), page.rect
            reach = mu.Rect(-2 * width, -2 * height, 3 * width, 3 * height)
            for box in (mu.Rect(box) for _, box in page.get_bboxlog()):
                if box in reach and not box.is_empty:
                    area |= box
            corners = " ".join(f"{each:.3f}" for each in area * ~page.transformation_matrix)
            if area != page.rect:
                document.xref_set_key(page.xref, "MediaBox", f"[{corners}]")
        return bytes(document.tobytes())


def _view(data: bytes, with_text: Collection[int], see_through: bool) -> bytes:
    with files.opened(data, "") as pdf:
        for node in walk(pdf):
            if name(node.value, "/Type") in ("/OCG", "/OCMD"):
                for key in set(node.value.keys()) - {"/Type"}:
                    del node.value[key]
            if not draws(node) or node.key == "/CharProcs":
                continue
            content, is_page = ContentStream(node.value), not isinstance(node.value, pikepdf.Stream)
            keeps_text = (node.page or 0) - 1 in with_text if is_page else bool(with_text)
            drawn = content.data if keeps_text or content.has_inline_image else content.without_text
            if see_through:
                if not is_page and name(node.value) == "/Form":
                    node.value["/BBox"] = [-_FAR, -_FAR, _FAR, _FAR]
                drawn = _BOX.sub(rb"\1 n", drawn)
                if not content.has_inline_image:
                    drawn = _LETTERS_AS_CLIP.sub(rb"\1f\2", drawn)
                    drawn = _COLOUR.sub(b" ", _CLIP.sub(b" ", drawn))
            content.write(pdf, drawn)
        return files.saved(pdf, encrypted=False)

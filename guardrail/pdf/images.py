"""Black out values in an image's own pixels, which covers the parts that no page shows."""

import io
import zlib

import pymupdf
from PIL import Image, ImageDraw

from guardrail.pdf.finder import Finder
from guardrail.pdf.layout import Box
from guardrail.pdf.log import Recorder
from guardrail.pdf.objects import Obj
from guardrail.pdf.ocr import Ocr
from guardrail.pdf.tesseract import OcrError, scaled

mu: Obj = pymupdf
_ROUNDS = 3


def redact_image(
    document: Obj,
    xref: int,
    page: int | None,
    ocr: Ocr,
    finder: Finder,
    record: Recorder,
    redacted: bool,
) -> None:
    """An image that can't be read is left for the verifier to report."""
    try:
        picture = _decoded(document, xref)
    except (RuntimeError, ValueError, mu.mupdf.FzErrorBase):
        return
    painted: list[Box] = []
    # With some words gone, OCR may divide the rest differently and find more.
    for again in range(_ROUNDS):
        try:
            readings = ocr.read(picture)
        except OcrError:
            break
        found = [f for each in readings for f in each.find(finder, redacted=redacted or again > 0)]
        if not found:
            break
        record.removed([hit for hit, _ in found], "image", page)
        painted += [box for _, boxes in found for box in boxes]
        _fill(picture, painted, "black")
    if painted:
        _store(document, xref, picture)
        # A mask may have the shape of the letters.
        for key in ("SMask", "Mask"):
            kind, reference = document.xref_get_key(xref, key)
            if kind == "xref" and document.xref_is_stream(mask := int(reference.split()[0])):
                shape = _decoded(document, mask)
                _fill(shape, painted, "white" if key == "SMask" else "black")
                _store(document, mask, shape)
            elif key == "Mask":
                document.xref_set_key(xref, key, "null")


def _fill(picture: Image.Image, boxes: list[Box], colour: str) -> None:
    for box in boxes:
        ImageDraw.Draw(picture).rectangle(scaled(box, *picture.size), colour)


def _decoded(document: Obj, xref: int) -> Image.Image:
    pixmap = mu.Pixmap(document, xref)
    size = (pixmap.width, pixmap.height)
    if pixmap.colorspace is None:  # a stencil
        return Image.frombytes("L", size, pixmap.samples).point(lambda shade: 255 - shade)
    if pixmap.alpha:
        pixmap = mu.Pixmap(pixmap, 0)
    if pixmap.colorspace.name not in (mu.csGRAY.name, mu.csRGB.name):
        pixmap = mu.Pixmap(mu.csRGB, pixmap)
    return Image.frombytes("L" if pixmap.n == 1 else "RGB", size, pixmap.samples)


def _store(document: Obj, xref: int, picture: Image.Image) -> None:
    is_stencil = document.xref_get_key(xref, "ImageMask")[1] == "true"
    is_photo = any(each in document.xref_get_key(xref, "Filter")[1] for each in ("DCT", "JPX"))
    is_bilevel = is_stencil or (picture.mode == "L" and not any(picture.histogram()[1:-1]))
    colours = "/DeviceGray" if picture.mode == "L" else "/DeviceRGB"
    keys = {"Decode": "null", "DecodeParms": "null", "SMaskInData": "null"}
    keys |= {"Width": str(picture.width), "Height": str(picture.height)}
    keys |= {"ColorSpace": "null" if is_stencil else colours}
    keys |= {"BitsPerComponent": "1" if is_bilevel else "8", "Filter": "/FlateDecode"}
    if is_photo and not is_bilevel:
        picture.save(file := io.BytesIO(), "JPEG", quality=90)
        data, keys["Filter"] = file.getvalue(), "/DCTDecode"
    else:
        data = zlib.compress((picture.convert("1") if is_bilevel else picture).tobytes())
    document.update_stream(xref, data, compress=False)
    for key, value in keys.items():
        document.xref_set_key(xref, key, value)

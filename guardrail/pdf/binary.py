"""Strings inside fonts, colour profiles, character maps and the wrappers of images."""

import re
from collections.abc import Iterator

import pikepdf

from guardrail.pdf.finder import Finder
from guardrail.pdf.log import NAMED, Hit, Recorder
from guardrail.pdf.objects import Node, Obj, get, is_image, listed

# Shorter strings turn up in binary data by chance.
_SHORTEST = 8
_ENCODINGS = ("utf-8", "latin-1", "utf-16-be", "utf-16-le")
_CODECS = ("/DCTDecode", "/JPXDecode", "/JBIG2Decode", "/CCITTFaxDecode")
_LONG_MAPPING = re.compile(rb"<((?:[0-9A-Fa-f]{4}){4,})>")
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
# Comments, and all application data but Adobe's, which says how colours are coded.
_JPEG_EXTRAS = {0xFE, *range(0xE0, 0xF0)} - {0xEE}
_JPX_BOXES = (b"jP  ", b"ftyp", b"rreq", b"jp2h", b"jp2c")


def scrub(node: Node, finder: Finder, record: Recorder) -> None:
    stream = node.value
    data, codec = unpacked(stream)
    changed = without_extras(data, codec)
    if changed != data:
        record.stripped("image_metadata")
    # From the end, as a replacement may be shorter.
    for hit in sorted(find(node, changed, finder), reverse=True):
        record.removed([hit], node.place, node.page)
        is_mapping = changed[hit.start - 1 : hit.start] == b"<" and node.key == "/ToUnicode"
        filler = b"FFFD" if is_mapping else re.sub(rb"[^\0]", b"x", changed[hit.start : hit.end])
        changed = changed[: hit.start] + filler + changed[hit.end :]
    if changed != data and codec:
        parameters = listed(get(stream, "/DecodeParms"))[len(listed(stream["/Filter"])) - 1 :]
        last = parameters[0] if parameters else None
        stream.write(changed, filter=pikepdf.Name(codec), decode_parms=last)
    elif changed != data:
        stream.write(changed)


def find(node: Node, data: bytes, finder: Finder) -> Iterator[Hit]:
    """Hits with offsets into `data`. A font's licence names its makers, so PII is not sought."""
    lowered = data.lower()
    for string in finder.named:
        if len(string) >= _SHORTEST and not (string.isdigit() and is_image(node.value)):
            for spelt in {string.encode(each, "replace").lower() for each in _ENCODINGS}:
                if b"?" not in spelt:
                    for match in re.finditer(re.escape(spelt), lowered):
                        yield Hit(*match.span(), NAMED, string)
    if node.key == "/ToUnicode":
        for match in _LONG_MAPPING.finditer(data):
            text = bytes.fromhex(match[1].decode()).decode("utf-16-be", "ignore")
            for hit in (finder.find(text) or finder.find_part(text))[:1]:
                yield Hit(*match.span(1), hit.type, hit.value)


def unpacked(stream: Obj) -> tuple[bytes, str]:
    """Its data with general compression undone, and the image codec that remains, if any."""
    filters = listed(get(stream, "/Filter"))
    if not filters or str(filters[-1]) not in _CODECS:
        return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized), ""
    data = stream.read_raw_bytes()
    if len(filters) > 1:
        with pikepdf.new() as scratch:
            outer = scratch.make_stream(data)
            outer["/Filter"] = pikepdf.Array([pikepdf.Name(str(each)) for each in filters[:-1]])
            data = outer.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    return data, str(filters[-1])


def without_extras(data: bytes, codec: str) -> bytes:
    """An image file without EXIF, XMP, thumbnails, comments and whatever follows its end."""
    if codec == "/DCTDecode":
        return b"".join(_jpeg_parts(data))
    if codec == "/JPXDecode" and data[4:8] == _JPX_BOXES[0]:
        return b"".join(_jpx_parts(data))
    return data


def _jpeg_parts(data: bytes) -> Iterator[bytes]:
    position, in_scan = 0, False
    while marker := _JPEG_MARKER.search(data, position):
        if in_scan:
            yield data[position : marker.start()]
        code, position = marker[0][1], marker.end()
        if code not in (0x01, 0xD8, 0xD9):
            position += int.from_bytes(data[position : position + 2])
        if code not in _JPEG_EXTRAS:
            yield data[marker.start() : position]
        if code == 0xD9:
            return
        in_scan = code == 0xDA
    yield data[position:]


def _jpx_parts(data: bytes) -> Iterator[bytes]:
    position = 0
    while position < len(data):
        size = int.from_bytes(data[position : position + 4])
        if size == 1:
            size = int.from_bytes(data[position + 8 : position + 16])
        end = position + size if size >= 8 else len(data)
        if data[position + 4 : position + 8] in _JPX_BOXES:
            yield data[position:end]
        position = end

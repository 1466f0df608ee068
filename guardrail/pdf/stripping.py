"""Remove, whatever they hold, the parts that can't be inspected or that nobody sees."""

from collections.abc import Iterator

import pikepdf
from pikepdf import Array, Dictionary, Stream, String

from guardrail.pdf.files import check_size
from guardrail.pdf.layout import Box
from guardrail.pdf.log import Recorder
from guardrail.pdf.objects import Node, Obj, entries, get, is_drawing, is_image, listed, name, walk

_KEYS = {
    "metadata": "Info Metadata SpiderInfo URLS IDS",
    "private_data": "PieceInfo DPartRoot DPart",
    "thumbnail": "Thumb",
    "attachment": "EmbeddedFiles EF RF AF Collection",
    "script": "JavaScript JS AA",
    "xfa": "XFA NeedsRendering",
    "signature": "Perms DSS",
    "rich_text": "RC RV",
    "alternate_image": "Alternates OPI",
    "media": "Renditions AlternatePresentations",
    "template": "Templates",
}
_KIND_OF_KEY = {f"/{key}": kind for kind, keys in _KEYS.items() for key in keys.split()}
_KIND_OF_SUBTYPE = {
    "/FileAttachment": "attachment",
    **dict.fromkeys(("/Sound", "/Movie", "/Screen", "/RichMedia", "/3D"), "media"),
}
# The keys of these are the author's own words, so "/AA" may be a font or a glyph.
_FREE_KEYS = {
    *("/Font", "/XObject", "/ExtGState", "/ColorSpace", "/Pattern", "/Shading", "/Properties"),
    *("/CharProcs", "/Dests", "/RoleMap", "/ClassMap", "/Colorants"),
}
_STREAM_KEYS = {
    *("/FontFile", "/FontFile2", "/FontFile3", "/ToUnicode", "/CIDToGIDMap", "/CIDSet"),
    *("/Encoding", "/UseCMap", "/DestOutputProfile", "/JBIG2Globals"),
}
_TRAILER = ("/Root", "/Size", "/Encrypt", "/ID")


def strip(pdf: pikepdf.Pdf, record: Recorder) -> None:
    pages = {page.obj.objgen for page in pdf.pages}
    for key in set(pdf.trailer.keys()).difference(_TRAILER, ["/Info"]):
        del pdf.trailer[key]
    # Encryption keys are derived from the id.
    if not pdf.is_encrypted and "/ID" in pdf.trailer:
        del pdf.trailer["/ID"]
    for node in walk(pdf):
        container = node.value
        if isinstance(container, Stream):
            check_size(container)
        for key in ("/V", "/DV"):
            if isinstance(get(container, key), Stream) and not is_drawing(container[key]):
                check_size(container[key])
                container[key] = String(container[key].read_bytes())
        for slot, kind in reversed(list(unwanted(node, pages))):
            if kind != "metadata" or entries(container[slot]):
                record.stripped(kind)
            if isinstance(container, Array) and node.key != "/Annots":
                container[slot] = None
            else:
                del container[slot]


def drop_links(pdf: pikepdf.Pdf, erased: dict[int, list[Box]], record: Recorder) -> None:
    """A link on a removed name leads to its owner, however the address is spelt."""
    for index, page in enumerate(pdf.pages):
        for link in listed(page.obj.get("/Annots")) if index in erased else ():
            if name(get(link, "/A"), "/S") == "/URI" and len(listed(get(link, "/Rect"))) == 4:
                area = pikepdf.Rectangle(link["/Rect"])
                if any(
                    area.llx < (left + right) / 2 < area.urx
                    and area.lly < (low + high) / 2 < area.ury
                    for left, low, right, high in erased[index]
                ):
                    del link["/A"]
                    record.stripped("link")


def unwanted(node: Node, pages: set[tuple[int, int]]) -> Iterator[tuple[str | int, str]]:
    """The entries of a container that may not stay, and what each is."""
    for slot, value in entries(node.value):
        is_free = node.key in _FREE_KEYS and not name(node.value, "/Type")
        if slot in _KIND_OF_KEY and not is_free and not is_drawing(value):
            yield slot, _KIND_OF_KEY[slot]
        elif isinstance(value, Stream):
            if not _has_a_role(node, slot, value, pages):
                yield slot, "unknown_stream"
        elif isinstance(value, Dictionary) and (kind := _kind_of(value, pages)):
            yield slot, kind


def _kind_of(value: Obj, pages: set[tuple[int, int]]) -> str | None:
    address = get(value, "/URI")
    scheme = bytes(address).lstrip().lower()[:11] if isinstance(address, String) else b""
    if name(value, "/S") == "/JavaScript" or scheme.startswith((b"javascript:", b"data:")):
        return "script"
    if "/ByteRange" in value or name(value, "/Type") in ("/Sig", "/DocTimeStamp"):
        return "signature"
    if name(value, "/Type") in ("/Page", "/Template") and value.objgen not in pages:
        return "deleted_page"
    return _KIND_OF_SUBTYPE.get(name(value))


def _has_a_role(node: Node, slot: str | int, stream: Obj, pages: set[tuple[int, int]]) -> bool:
    key = slot if isinstance(slot, str) else node.key
    if key == "/Contents":
        return node.page is not None and node.place == "other"
    if isinstance(node.value, Array) and node.value[0] in ("/ICCBased", "/Indexed", "/I"):
        return True
    return (
        key in _STREAM_KEYS
        or node.key == "/CharProcs"
        or is_image(stream)
        or is_drawing(stream)
        or any(each in stream for each in ("/FunctionType", "/ShadingType", "/HalftoneType"))
    )

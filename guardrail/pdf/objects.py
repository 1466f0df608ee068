"""Walk every dictionary and array of a document."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Stream

# What a PDF object is shows only at run time.
Obj = Any

_PLACES = {
    "/Annots": "annotation",
    "/AcroForm": "form_field",
    "/Outlines": "bookmark",
    "/StructTreeRoot": "structure",
    "/Dests": "destination",
    "/PageLabels": "page_label",
    "/OCProperties": "layer",
    "/Info": "metadata",
    "/Metadata": "metadata",
    "/EmbeddedFiles": "attachment",
    "/EF": "attachment",
    "/Resources": "resource",
}
_ANNOTATION_PLACES = {"/Widget": "form_field", "/Link": "link"}


class Node(NamedTuple):
    """This is one object of a PDF, with where it was reached."""

    value: Obj
    # The key under which it, or the array that holds it, was first reached.
    key: str
    place: str
    page: int | None


def walk(pdf: pikepdf.Pdf) -> Iterator[Node]:
    """Each container once. What the caller takes out of one is not visited."""
    numbers = {page.obj.objgen: number for number, page in enumerate(pdf.pages, 1)}
    seen = set(numbers)
    if encryption := pdf.trailer.get("/Encrypt"):
        seen |= {encryption.objgen} - {(0, 0)}
    waiting = [Node(pdf.trailer, "", "other", None)]
    waiting += reversed([Node(page.obj, "", "other", n) for n, page in enumerate(pdf.pages, 1)])
    while waiting:
        node = waiting.pop()
        if isinstance(node.value, Dictionary) and node.place == "annotation":
            node = node._replace(place=_ANNOTATION_PLACES.get(name(node.value), node.place))
        yield node
        for slot, child in entries(node.value):
            if isinstance(child, Dictionary | Array | Stream) and slot != "/Encrypt":
                if child.is_indirect:
                    if child.objgen in seen:
                        continue
                    seen.add(child.objgen)
                key = slot if isinstance(slot, str) and node.key != "/CharProcs" else node.key
                is_open = node.place in ("other", "resource")
                place = _PLACES.get(key, node.place) if is_open else node.place
                waiting.append(Node(child, key, place, node.page))


def entries(container: Obj) -> list[tuple[Any, Obj]]:
    if isinstance(container, Array):
        return list(enumerate(container))
    return list(container.items()) if isinstance(container, Dictionary | Stream) else []


def get(container: Obj, *path: str) -> Obj:
    """The value at `path`, or None, however malformed the way there is."""
    for key in path:
        if not isinstance(container, Dictionary | Stream):
            return None
        container = container.get(key)
    return container


def name(container: Obj, key: str = "/Subtype") -> str:
    value = get(container, key)
    return spelling(value) if isinstance(value, pikepdf.Name) else ""


def spelling(value: Obj) -> str:
    """A name as text, even if it is not UTF-8."""
    try:
        return str(value)
    except UnicodeDecodeError:
        return bytes(value).decode("utf-8", "surrogateescape")


def listed(value: Obj) -> list[Obj]:
    return list(value) if isinstance(value, Array) else [] if value is None else [value]


def is_image(value: Obj) -> bool:
    return isinstance(value, Stream) and "/Width" in value and name(value) in ("/Image", "")


def is_drawing(value: Obj) -> bool:
    """A form, an appearance or a tiling pattern."""
    return isinstance(value, Stream) and (
        name(value) == "/Form" or ("/BBox" in value and "/ShadingType" not in value)
    )


def draws(node: Node) -> bool:
    """Whether it has a content stream: a page, a drawing, or the glyph of a Type 3 font."""
    if isinstance(node.value, Stream):
        return node.key == "/CharProcs" or is_drawing(node.value)
    return node.key == "" and node.page is not None

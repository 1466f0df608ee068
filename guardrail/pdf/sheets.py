"""Lay a document open, so that whatever can be drawn is on a page and in view."""

from collections.abc import Iterator
from typing import NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name, Stream

from guardrail.pdf.content import ContentStream
from guardrail.pdf.objects import Node, Obj, entries, get, is_drawing, is_image, listed

# While the work goes on these stand under another key, which no reader knows.
_PAGE_KEYS = ("/Annots", "/CropBox", "/Rotate", "/UserUnit")
_ASIDE = "/GuardrailAside"
DRAWING = "/GuardrailDrawing"
_FEWEST_LETTERS = 2
_LETTER_PAGE = (0, 0, 612, 792)


class Sheet(NamedTuple):
    """A sheet is a page, or an added page for a drawing that no page's content calls."""

    place: str
    page: int | None
    # Whether it may show words that are neither text nor within one image.
    has_pictures: bool
    rotation: int = 0


def lay_open(pdf: pikepdf.Pdf, nodes: list[Node]) -> list[Sheet]:
    """One sheet for each page of the changed document. `nodes` are its streams."""
    _set_aside(pdf.Root, ("/OCProperties", "/AcroForm", "/StructTreeRoot", "/PageLabels"))
    survey, sheets = _Survey(), []
    for number, page in enumerate(pdf.pages, 1):
        rotation = get(page.obj, "/Rotate")
        rotation = rotation % 360 if isinstance(rotation, int) else 0
        sheets.append(Sheet("page_text", number, survey.has_pictures(page.obj), rotation))
        _set_aside(page.obj, _PAGE_KEYS)
    form_resources = get(pdf.Root, _ASIDE, "/AcroForm", "/DR")
    for node in nodes:
        drawing = node.value
        if is_drawing(drawing) and drawing.objgen not in survey.drawn:
            page_object = Dictionary(
                Type=Name.Page,
                MediaBox=_box(drawing),
                Resources=get(drawing, "/Resources") or form_resources or Dictionary(),
                Contents=pdf.make_stream(drawing.read_bytes()),
            )
            page_object[DRAWING] = drawing
            if survey.is_blank(page_object):
                continue
            pdf.pages.append(pikepdf.Page(page_object))
            place = "drawing" if node.place in ("other", "resource") else node.place
            sheets.append(Sheet(place, node.page, survey.has_pictures(page_object)))
    return sheets


def close_up(pdf: pikepdf.Pdf, pages: int) -> None:
    del pdf.pages[pages:]
    for owner in (pdf.Root, *(page.obj for page in pdf.pages)):
        for key, value in entries(owner.get(_ASIDE)):
            owner[key] = value
        if _ASIDE in owner:
            del owner[_ASIDE]


def drop_undrawn(pdf: pikepdf.Pdf) -> None:
    """A form or image that is only listed may be the original of a redacted copy."""
    seen: set[tuple[int, int]] = set()
    waiting = [page.obj for page in pdf.pages]
    while waiting:
        owner = waiting.pop()
        if get(owner, "/Resources", "/XObject") is None:
            continue
        used = dict(_called(owner, owner["/Resources"], set()))
        owner["/Resources"] = Dictionary(dict(entries(owner["/Resources"])))
        owner["/Resources"]["/XObject"] = Dictionary(used)
        for each in used.values():
            if is_drawing(each) and each.objgen not in seen:
                seen.add(each.objgen)
                waiting.append(each)


def _called(owner: Obj, resources: Obj, seen: set[tuple[int, int]]) -> Iterator[tuple[str, Obj]]:
    names = ContentStream(owner).names
    for key, each in entries(get(resources, "/XObject")):
        if key in names and isinstance(each, Stream):
            yield key, each
            # A form without resources uses those of its caller.
            if is_drawing(each) and "/Resources" not in each and each.objgen not in seen:
                seen.add(each.objgen)
                yield from _called(each, resources, seen)


class _Survey:
    def __init__(self) -> None:
        # For each form that is called: its letter shapes and its images.
        self.drawn: dict[tuple[int, int], tuple[float, int]] = {}

    def has_pictures(self, page: Obj) -> bool:
        letters, images = self._count(page, None)
        # A scan may come in strips or layers, none of which can be read alone.
        return letters >= _FEWEST_LETTERS or images > 1

    def is_blank(self, page: Obj) -> bool:
        content = ContentStream(page)
        shows_nothing = content.without_text == content.data and b"Do" not in content.data
        return shows_nothing and content.is_plain and content.letter_shapes < _FEWEST_LETTERS

    def _count(self, owner: Obj, inherited: Obj) -> tuple[float, int]:
        content, resources = ContentStream(owner), get(owner, "/Resources") or inherited
        letters, images = content.letter_shapes, 2 * content.has_inline_image
        for key, each in entries(get(resources, "/XObject")):
            if key in content.names and is_image(each):
                images += 1
            elif key in content.names and is_drawing(each):
                if each.objgen not in self.drawn:
                    self.drawn[each.objgen] = (0, 0)
                    self.drawn[each.objgen] = self._count(each, resources)
                letters += self.drawn[each.objgen][0]
                images += self.drawn[each.objgen][1]
        return letters, images


def _set_aside(owner: Obj, keys: tuple[str, ...]) -> None:
    owner[_ASIDE] = Dictionary({key: owner[key] for key in keys if owner.get(key) is not None})
    for key in keys:
        if key in owner:
            del owner[key]


def _box(drawing: Obj) -> Obj:
    try:
        left, bottom, right, top = map(float, listed(get(drawing, "/BBox")))
    except (TypeError, ValueError):
        return Array(_LETTER_PAGE)
    return Array([left, bottom, right, top] if left != right and bottom != top else _LETTER_PAGE)

"""Find values in the strings, names and numbers of a document's objects."""

import html
import re
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote_plus

from pikepdf import Array, Name, String

from guardrail.pdf.finder import Finder, distinct
from guardrail.pdf.log import NAMED, Hit
from guardrail.pdf.needles import key_of, words_of
from guardrail.pdf.objects import Node, Obj, get, spelling

_DATE = re.compile(r"D:\d{4,14}[-+Z\d']*")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|[_.\[\]]")
# What stands under these is syntax, in which "Roman" or "12" is nobody's name or number.
_SYNTAX = {
    *("/DA", "/DS", "/Registry", "/Ordering", "/CharSet", "/Lang", "/Panose", "/FontFamily"),
    *("/BaseFont", "/FontName", "/Differences", "/CharProcs", "/Encoding", "/CMapName", "/ID"),
    *("/FontStretch", "/ColorSpace", "/CS"),
}
_VALUES = ("/V", "/DV")
_SHORTEST_NAME = 5
_LONG_NUMBER = 10**7


@cache
def _vocabulary() -> frozenset[str]:
    """The names that the format itself defines."""
    from pymupdf import mupdf

    prefix = "PDF_ENUM_NAME_"
    return frozenset(key_of(each[len(prefix) :]) for each in dir(mupdf) if each.startswith(prefix))


class Strings:
    def __init__(self, finder: Finder, *, redacted: bool) -> None:
        self._finder = finder
        self._redacted = redacted
        self._names: dict[tuple[str, bool], list[Hit]] = {}

    def in_value(self, value: Obj, node: Node, slot: str | int) -> list[Hit]:
        key = slot if isinstance(slot, str) else node.key
        if isinstance(value, Name):
            return self.in_name(spelling(value), key)
        if isinstance(value, String):
            is_palette = isinstance(node.value, Array) and node.value[0] == Name.Indexed
            return [] if is_palette else self._in_string(value, node, key)
        if isinstance(value, int) and value >= _LONG_NUMBER and not key.startswith("/Length"):
            return self._finder.needles.find(str(value))
        return []

    def in_name(self, name: str, key: str = "") -> list[Hit]:
        """`key` is where the name stands."""
        if len(name) <= _SHORTEST_NAME:
            return []
        known = (name, key in _SYNTAX)
        if known not in self._names:
            hits = [] if key_of(name) in _vocabulary() else self._find(name[1:])
            self._names[known] = _unmistakable(hits) if key in _SYNTAX else hits
        return [hit for hit in self._names[known] if len(hit.value) >= _SHORTEST_NAME]

    def _in_string(self, value: Obj, node: Node, key: str) -> list[Hit]:
        text = text_of(value)
        if not text or _DATE.fullmatch(text):
            return []
        hits = self._find(text)
        if key in _VALUES:
            hits += self._in_field(text, node.value)
        for other in set(_other_readings(value, text)) - {text}:
            known = {hit.value for hit in hits}
            more = [hit for hit in self._find(other) if hit.value not in known]
            hits += [hit._replace(start=0, end=len(text)) for hit in more]
        return _unmistakable(hits) if key in _SYNTAX else hits

    def _in_field(self, text: str, field: Obj) -> list[Hit]:
        """A field's name says what its value is, and a person's name may fill two fields."""
        hits = self._finder.find_part(text)
        for label in (get(field, "/T"), get(field, "/TU")):
            if isinstance(label, String):
                cue = " ".join(_CAMEL.sub(" ", text_of(label)).split()).rstrip(":") + ": "
                hits += [
                    hit._replace(start=hit.start - len(cue), end=hit.end - len(cue))
                    for hit in self._find(cue + text)
                    if hit.start >= len(cue) and hit.type != NAMED
                ]
        return hits

    def _find(self, text: str) -> list[Hit]:
        text = text.replace("\r", "\n")
        return self._finder.find(text, loose=True, redacted=self._redacted)


def text_of(value: Obj) -> str:
    try:
        return str(value)
    except UnicodeError:
        return bytes(value).decode("latin-1")


def without(text: str, hits: list[Hit], mask: str) -> str:
    pieces, position = [], 0
    for hit in distinct(hits):
        pieces += (text[position : hit.start], mask)
        position = hit.end
    return "".join([*pieces, text[position:]])


def _other_readings(value: Obj, text: str) -> Iterator[str]:
    if "%" in text or ("+" in text and "?" in text):
        yield unquote_plus(text)
    if "&" in text:
        yield html.unescape(text)
    raw = bytes(value)
    if not raw.startswith((b"\xfe\xff", b"\xff\xfe")):
        if b"\0" in raw:
            yield from (raw.decode(each, "ignore") for each in ("utf-16-be", "utf-16-le"))
        elif not raw.isascii():
            yield raw.decode("utf-8", "ignore")


def _unmistakable(hits: list[Hit]) -> list[Hit]:
    return [
        hit
        for hit in hits
        if hit.type == "EMAIL" or (hit.type == NAMED and len(words_of(hit.value)) > 1)
    ]

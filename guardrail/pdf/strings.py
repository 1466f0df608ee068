"""Find values in the strings, names and numbers of a document's objects."""

import base64
import html
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from urllib.parse import unquote, unquote_plus

from pikepdf import Array, Name, String

from guardrail.pdf.finder import Finder, distinct
from guardrail.pdf.keys import key_of, words_of
from guardrail.pdf.log import NAMED, Hit
from guardrail.pdf.objects import Node, Obj, get, spelling

_DATE = re.compile(r"D:\d{4,14}[-+Z\d']*")
_CODE_POINT = re.compile(r"\\u([0-9A-Fa-f]{4})")
_BASE64 = re.compile(r"[A-Za-z0-9+_-]{16,}")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|[_.\[\]]")
# What stands under these is syntax, in which "Roman" or "12" is nobody's name or number.
_SYNTAX = {
    *("/DA", "/DS", "/Registry", "/Ordering", "/CharSet", "/Lang", "/Panose", "/FontFamily"),
    *("/BaseFont", "/FontName", "/Differences", "/CharProcs", "/Encoding", "/CMapName", "/ID"),
    *("/FontStretch", "/ColorSpace", "/CS"),
}
# Typesetters name these after section numbers, such as 1.2.3.4.
_ANCHORS = ("/Names", "/Limits", "/D", "/Dest")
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
    """It finds what is to go in a PDF's strings and names."""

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
            raw = name[1:].encode("utf-8", "surrogateescape")
            is_standard = key_of(name) in _vocabulary()
            hits = [] if is_standard else self._in_any_spelling(raw, raw.decode("latin-1"))
            self._names[known] = _unmistakable(hits) if key in _SYNTAX else hits
        return [hit for hit in self._names[known] if len(hit.value) >= _SHORTEST_NAME]

    def _in_string(self, value: Obj, node: Node, key: str) -> list[Hit]:
        text = text_of(value)
        if not text or _DATE.fullmatch(text):
            return []
        hits = self._in_any_spelling(bytes(value), text)
        if key in _VALUES:
            hits += self._in_field(text, node.value)
        if key in _ANCHORS:
            return [hit for hit in hits if hit.type != "IP_ADDRESS"]
        return _unmistakable(hits) if key in _SYNTAX else hits

    def _in_any_spelling(self, raw: bytes, text: str) -> list[Hit]:
        """A hit in another spelling takes all of `text`."""
        hits = self._find(text)
        for other in sorted(set(_other_spellings(raw, text)) - {text}):
            if more := self._find(other):
                known = Counter(hit.value for hit in hits)
                extra = Counter(hit.value for hit in more) - known
                hits += [h._replace(start=0, end=len(text)) for h in more if h.value in extra]
        return hits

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
        for hit in hits:
            self._finder.learn_field(hit)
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
    pieces: list[str] = []
    position = 0
    for hit in distinct(hits):
        pieces += (text[position : hit.start], mask)
        position = hit.end
    return "".join([*pieces, text[position:]])


def _other_spellings(raw: bytes, text: str) -> Iterator[str]:
    if "%" in text or ("+" in text and "?" in text):
        yield unquote_plus(unquote(text))
    if "&" in text:
        yield html.unescape(text)
    if "\\u" in text:
        yield _CODE_POINT.sub(lambda code: chr(int(code[1], 16) % 0xD800), text)
    for token in _BASE64.findall(text):
        with suppress(ValueError):
            yield base64.b64decode(token + "==", b"-_").decode()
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

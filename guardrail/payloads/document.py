"""Parse a payload into its strings and numbers, each with its place.

The n-th text of a part is the n-th string or number token of that part's source, keys included.
That is what lets `rewriting` change one token and leave every other character alone.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from guardrail.payloads import formats, media, otlp
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.formats import DATA, Role, Scope

# (parent, step, scope). A step is a key or an index; it is None at the root and for a key itself.
# Plain tuples, because a busy worker makes a million of them a second.
Place = tuple["Place | None", str | int | None, Scope]

# Objects become tuples of pairs, so no repeated key is lost, and numbers keep their own digits.
_decode = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=str.encode,
    parse_float=str.encode,
    parse_constant=lambda _: None,
    strict=False,
).raw_decode
WHITESPACE = " \t\r\n\ufeff"
_BRACKETS = frozenset({"{}", "[]", '""'})
MAY_OPEN_JSON = frozenset('{["' + WHITESPACE)
_NEXT_OBJECT = re.compile(r"[ \t\r\n]*(?=\{)")
_NO_MEMBERS: Mapping[str, Scope] = {}


@dataclass(slots=True, eq=False)
class Part:
    """The payload itself, or a JSON text that was found inside one of its strings."""

    source: str
    texts: list[str]
    places: list[Place]
    is_json: bool = True
    # The part and the index of the string that holds this one.
    holder: tuple["Part", int] | None = None


@dataclass(slots=True, eq=False)
class Document:
    # Each part comes after the one that holds it.
    parts: list[Part]
    media: dict[tuple[Part, int], list[tuple[int, int]]]
    is_fragment: bool = False

    def media_size(self) -> int:
        return sum(end - start for ranges in self.media.values() for start, end in ranges)


def parse(source: str, *, role: Role, max_depth: int, as_text: bool = False) -> Document:
    """Read `source` as JSON if it is JSON. Only a `user` payload may name its own roles."""
    document = Document([], {})
    if not as_text and (values := _parse_json(source)):
        walker = _Walker(document, Part(source, [], []))
        for value in values:
            scope = formats.ROOT if role == "user" and type(value) is not str else DATA[role]
            walker.visit(value, (None, None, scope), max_depth)
        if "delta" in source and not document.is_fragment:
            document.is_fragment = any(map(formats.quotes_a_delta, _unknown_strings(document)))
        return document
    part = Part(source, [source], [(None, None, DATA[role])], is_json=False)
    document.parts.append(part)
    document.is_fragment = not as_text and formats.quotes_a_delta(source)
    if len(source) >= media.SHORTEST and (ranges := media.find_media(source, declared=False)):
        document.media[part, 0] = ranges
    return document


def _parse_json(text: str) -> list[Any]:
    """The objects, arrays or strings that `text` consists of; none if it is anything else."""
    body = text.strip(WHITESPACE)
    if body[:1] + body[-1:] not in _BRACKETS:
        return []
    values, position = [], 0
    try:
        while True:
            value, position = _decode(body, position)
            values.append(value)
            if position == len(body):
                return values
            # Producers sometimes pack several JSON lines into one record.
            if not (following := _NEXT_OBJECT.match(body, position)):
                return []
            position = following.end()
    except json.JSONDecodeError:
        return []
    except RecursionError:
        raise UnreadableError("too_deep") from None


def _unknown_strings(document: Document) -> Iterator[str]:
    for part in document.parts:
        if part.holder and part.holder[0].places[part.holder[1]][2].role == "other":
            yield part.source
        for text, place in zip(part.texts, part.places, strict=True):
            if place[2].role == "other":
                yield text


def _is_words(value: Any) -> bool:
    """A quick test for a string that is plainly neither JSON nor a file, as most are."""
    return (
        type(value) is str
        and value[:1] not in MAY_OPEN_JSON
        and (len(value) < media.SHORTEST or (" " in value and ";base64," not in value))
    )


class _Walker:
    __slots__ = ("_document", "_part", "_places", "_texts")

    def __init__(self, document: Document, part: Part) -> None:
        document.parts.append(part)
        self._document = document
        self._part = part
        self._texts = part.texts
        self._places = part.places

    def visit(self, value: Any, place: Place, depth: int) -> None:
        """Record `value`, which may open `depth` more levels."""
        kind = type(value)
        if kind is str:
            self._string(value, place, depth)
        elif kind is bytes:
            self._texts.append(value.decode())
            self._places.append(place)
        elif kind is tuple or kind is list:
            if depth == 0:
                raise UnreadableError("too_deep")
            if not value:
                return
            if kind is list:
                self._array(value, place, depth - 1)
            elif value[0][0] in otlp.WRAPPERS and len(value) == 1:
                self._wrapper(value, place, depth - 1)
            else:
                self._object(value, place, depth - 1)

    def _layout(self, pairs: Any, scope: Scope) -> formats.Layout:
        if scope.layout is None:
            return _NO_MEMBERS, DATA[scope.role]
        found = dict(pairs)
        layout = scope.layout(found, scope.role)
        if layout is formats.DELTA:
            self._document.is_fragment = True
        return layout if len(found) == len(pairs) else (_NO_MEMBERS, formats.distrusted(scope))

    def _object(self, pairs: tuple[tuple[str, Any], ...], place: Place, depth: int) -> None:
        members, rest = self._layout(pairs, place[2])
        key_place = (place, None, rest)
        texts, places = self._texts, self._places
        for key, value in pairs:
            texts.append(key)
            places.append(key_place)
            value_place = (place, key, members.get(key, rest))
            if _is_words(value):
                texts.append(value)
                places.append(value_place)
            else:
                self.visit(value, value_place, depth)

    def _array(self, items: list[Any], place: Place, depth: int) -> None:
        scope = place[2]
        if depth and scope in formats.TURNS and not otlp.attribute(items[0]):
            self._turns(items, place, depth)
        elif any(map(otlp.attribute, items)):
            self._attributes(items, place, depth)
        else:
            for index, item in enumerate(items):
                self.visit(item, (place, index, scope), depth)

    def _turns(self, items: list[Any], place: Place, depth: int) -> None:
        """A shortcut for the commonest object by far: `{"role": ..., "content": "some words"}`."""
        scope, other = place[2], DATA["other"]
        content_scopes = formats.TURNS[scope]
        for index, item in enumerate(items):
            turn = (place, index, scope)
            if type(item) is tuple and len(item) == 2:
                (first, author), (second, text) = item
                if (
                    first == "role"
                    and second == "content"
                    and type(author) is str
                    and author in content_scopes
                    and _is_words(text)
                ):
                    key, content = (turn, None, other), (turn, second, content_scopes[author])
                    self._texts += (first, author, second, text)
                    self._places += (key, (turn, first, other), key, content)
                    continue
            self.visit(item, turn, depth)

    def _attributes(self, items: list[Any], place: Place, depth: int) -> None:
        members, rest = self._layout(list(otlp.members(items)), place[2])
        key_place = (place, None, rest)
        for index, item in enumerate(items):
            if not (attribute := otlp.attribute(item)):
                self.visit(item, (place, index, rest), depth)
                continue
            name = attribute[0]
            for key, value in item:
                self._texts.append(key)
                self._places.append(key_place)
                if key == "key":
                    self._texts.append(name)
                    self._places.append(key_place)
                else:
                    self.visit(value, (place, name, members.get(name, rest)), max(depth - 1, 0))

    def _wrapper(self, pairs: tuple[tuple[str, Any]], place: Place, depth: int) -> None:
        """An OTLP wrapper adds no step to the path and leaves the scope as it is."""
        key, value = pairs[0]
        self._texts.append(key)
        self._places.append((place, None, place[2]))
        if type(value) is tuple and len(value) == 1 and value[0][0] == "values" and depth:
            self._wrapper(value, place, depth - 1)
        else:
            self.visit(value, place, depth)

    def _string(self, text: str, place: Place, depth: int) -> None:
        parent, step, scope = place
        index = len(self._texts)
        self._places.append(place)
        # A quoted phrase is no JSON, unless it is JSON that was encoded twice.
        opens = text[:1] in MAY_OPEN_JSON and (text[0] != '"' or text[1:2] in ("{", "["))
        if opens and (values := _parse_json(text)):
            self._texts.append("")
            inner_place = place if scope.unwraps else (parent, step, DATA[scope.role])
            walker = _Walker(self._document, Part(text, [], [], holder=(self._part, index)))
            for value in values:
                walker.visit(value, inner_place, depth)
            return
        self._texts.append(text)
        if len(text) >= media.SHORTEST and scope.media is not False:
            ranges = media.find_media(text, declared=bool(scope.media))
            if ranges:
                self._document.media[self._part, index] = ranges

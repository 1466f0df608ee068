"""Parse a payload into its strings and numbers, each with its place.

The n-th text of a part is the n-th string or number token of that part's source, keys included.
That is what lets `rewriting` change one token and leave every other character alone.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from guardrail.detectors.text.folding import Folded
from guardrail.payloads import formats, media, otlp
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.formats import DATA, Role, RoleContext
from guardrail.payloads.media import Range

# (parent, step, scope). A step is a key or an index; it is None at the root and for a key itself.
# Plain tuples, because a busy worker makes a million of them a second.
Place = tuple["Place | None", str | int | None, RoleContext]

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
_NO_MEMBERS: Mapping[str, RoleContext] = {}
# JSON inside strings is read once for each layer. All layers together may be this many times as
# long as the payload, and this much more.
_MOST_REREADING, _FREE_REREADING = 4, 256 * 1024
# From here on a string counts by its memory, which one emoji makes four times as large.
_HUGE_STRING = 2 * 1024 * 1024


@dataclass(slots=True, eq=False)
class Part:
    """A part is the payload itself, or a JSON text that was found inside one of its strings."""

    source: str
    texts: list[str]
    places: list[Place]
    is_json: bool = True
    # The part and the index of the string that holds this one.
    holder: tuple["Part", int] | None = None


# A string of a document: its part, and its index there.
At = tuple[Part, int]


@dataclass(slots=True, eq=False)
class Document:
    """A document lists every text of a payload, with its place and its role."""

    # Each part comes after the one that holds it.
    parts: list[Part]
    # The files in each string, which can't be inspected.
    media: dict[At, list[Range]] = field(default_factory=dict)
    # Text that is inspected, but points to a file or spells one.
    links: dict[At, list[Range]] = field(default_factory=dict)
    # Files that spell text, and were inspected as such.
    text_files: dict[At, list[Range]] = field(default_factory=dict)
    # For each text whose files were abbreviated, the way back to its offsets in the payload.
    abbreviations: dict[At, Folded] = field(default_factory=dict)
    # "whole" if the payload is a streamed delta, and "quoted" if it holds one.
    fragment: Literal["whole", "quoted"] | None = None

    @property
    def ranges(self) -> tuple[dict[At, list[Range]], ...]:
        """Return the three kinds of file, in the order of `media.Files`."""
        return self.media, self.links, self.text_files

    def abbreviate_media(self) -> int:
        """Cut long files down to their first digits. Return how much of the payload is media."""
        room, size = media.WHOLE_FILES, 0
        for (part, index), files in self.media.items():
            size += sum(max(end - start - media.HEAD, 0) for start, end in files)
            shown = media.abbreviated(part.texts[index], files, room)
            if not shown.is_aligned:
                part.texts[index] = shown.text
                self.abbreviations[part, index] = shown
                for ranges in filter(None, (each.get((part, index)) for each in self.ranges)):
                    ranges[:] = media.within(shown, ranges)
            room -= sum(end - start for start, end in files)
        return size


def parse(
    source: str, *, role: Role, max_depth: int, as_text: bool = False, reads_text_files: bool = True
) -> Document:
    """Read `source` as JSON if it is JSON. Only a `user` payload may name its own roles."""
    document = Document([])
    walker = _Walker(document, _MOST_REREADING * len(source) + _FREE_REREADING, reads_text_files)
    if not as_text and (values := _parse_json(source)):
        walker.enter(Part(source, [], []))
        for value in values:
            scope = formats.ROOT if role == "user" and type(value) is not str else DATA[role]
            walker.visit(value, (None, None, scope), max_depth)
        is_unsure = "delta" in source and not document.fragment
        if is_unsure and any(map(formats.quotes_a_delta, _unknown_strings(document))):
            document.fragment = "quoted"
        return document
    walker.enter(Part(source, [], [], is_json=False))
    walker.text(source, (None, None, DATA[role]))
    if not as_text and formats.quotes_a_delta(source):
        document.fragment = "whole" if formats.is_an_event_stream(source) else "quoted"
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
        and (len(value) < media.SHORTEST or not media.may_hold_files(value))
    )


class _Walker:
    __slots__ = ("_document", "_part", "_places", "_reads_text_files", "_room", "_texts")

    def __init__(self, document: Document, room: int, reads_text_files: bool) -> None:
        self._document = document
        # How much JSON inside strings may still be read.
        self._room = room
        self._reads_text_files = reads_text_files

    def enter(self, part: Part) -> None:
        """Add `part` to the document, and record values in it from now on."""
        self._document.parts.append(part)
        self._resume(part)

    def _resume(self, part: Part) -> None:
        self._part, self._texts, self._places = part, part.texts, part.places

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

    def _layout(self, pairs: Any, place: Place) -> formats.Layout:
        parent, _, scope = place
        if scope.layout is None:
            return _NO_MEMBERS, DATA[scope.role]
        found = dict(pairs)
        layout = scope.layout(found, scope.role)
        if layout is formats.DELTA and self._document.fragment != "whole":
            # A choice lies two steps below its chunk.
            chunk = parent[0] if parent and parent[1] == "choices" and parent[0] else place
            self._document.fragment = "whole" if chunk[0] is None else "quoted"
        return layout if len(found) == len(pairs) else (_NO_MEMBERS, formats.distrusted(scope))

    def _object(self, pairs: tuple[tuple[str, Any], ...], place: Place, depth: int) -> None:
        members, rest = self._layout(pairs, place)
        key_place = (place, None, rest)
        texts, places = self._texts, self._places
        for key, value in pairs:
            texts.append(key)
            places.append(key_place)
            value_place = (place, key, members.get(key, rest))
            if _is_words(value) and not value_place[2].holds:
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
        members, rest = self._layout(list(otlp.members(items)), place)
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
        # A quoted phrase is no JSON, unless it is JSON that was encoded twice.
        opens = text[:1] in MAY_OPEN_JSON and (text[0] != '"' or text[1:2] in ("{", "["))
        if not (opens and (values := _parse_json(text))):
            self.text(text, place)
            return
        self._room -= len(text) if len(text) < _HUGE_STRING else text.__sizeof__()
        if self._room < 0:
            raise UnreadableError("too_deep")
        parent, step, scope = place
        outer, holder = self._part, (self._part, len(self._texts))
        self._texts.append("")
        self._places.append(place)
        self.enter(Part(text, [], [], holder=holder))
        for value in values:
            self.visit(value, place if scope.unwraps else (parent, step, DATA[scope.role]), depth)
        self._resume(outer)

    def text(self, text: str, place: Place) -> None:
        """Record a string that is not JSON, and the files that it holds or points to."""
        index, holds = len(self._texts), place[2].holds
        self._texts.append(text)
        self._places.append(place)
        at, is_binary = (self._part, index), False
        is_long = len(text) >= media.SHORTEST and holds != "sealed"
        if is_long and (holds == "file" or media.may_hold_files(text)):
            files = media.find_files(text, holds == "file", self._reads_text_files)
            for ranges, found in zip(self._document.ranges, files, strict=True):
                if found:
                    ranges[at] = found
            is_binary = bool(files.binary)
        if holds == "link" and text and not (is_binary or text.startswith("data:")):
            self._document.links[at] = [(0, len(text))]

"""Work out from an outline where each text of a payload is, and who wrote it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from guardrail.payloads import formats, otlp
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.formats import DATA, Role, RoleContext
from guardrail.payloads.json_reader import BLANK, NOT_JSON, TOO_DEEP

# (parent, step, scope). A step is a key or an index; it is None at the root and for a key itself.
# Plain tuples, because a large payload has half a million.
Place = tuple["Place | None", str | int | None, RoleContext]
# "whole" if the payload is a streamed delta, and "quoted" if it holds one.
Fragment = Literal["whole", "quoted"] | None

# Objects become tuples of pairs, so that no repeated key is lost.
_decode = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str.encode, parse_constant=lambda _: None, strict=False
).decode
_NO_MEMBERS: Mapping[str, RoleContext] = {}


@dataclass(slots=True, eq=False)
class PartShape:
    """This is the shape of the payload itself, or of JSON inside one of its strings."""

    # The number of its first text among the payload's.
    first: int
    # Which part holds it, and in which text.
    holder: tuple[int, int] | None = None
    places: list[Place] = field(default_factory=list)
    # The indexes of the values that are strings, and hold no JSON.
    strings: list[int] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Shape:
    """A shape is all that payloads with the same outline have in common. They share it."""

    # Each part comes after the one that holds it.
    parts: list[PartShape]
    is_json: bool = True
    fragment: Fragment = None
    # The numbers of the texts that differ from one such payload to the next.
    variables: set[int] = field(default_factory=set)
    # Whether a format declares one of its strings to be a file, or the address of one.
    names_files: bool = False


def shape_of(outline: bytes, role: Role, max_depth: int) -> Shape:
    """Only a `user` payload may name its own roles. Raises `UnreadableError`."""
    if outline == NOT_JSON:
        return Shape([PartShape(0, None, [(None, None, DATA[role])], [0])], False, variables={0})
    if outline == TOO_DEEP:
        raise UnreadableError("too_deep")
    try:
        (_, _, *values), *inner = _decode(outline.decode("utf-8", "surrogatepass"))
    except RecursionError:
        raise UnreadableError("too_deep") from None
    walker = _Walker({int(holder): (int(first), held) for holder, first, *held in inner})
    for value in values:
        scope = formats.ROOT if role == "user" and type(value) is not str else DATA[role]
        walker.visit(value, (None, None, scope), max_depth)
    return walker.shape


class _Walker:
    __slots__ = ("_inner", "_number", "_part", "shape")

    def __init__(self, inner: Mapping[int, tuple[int, list[Any]]]) -> None:
        """`inner` has the first text and the values of each string that holds JSON."""
        self._inner = inner
        self._part, self._number = PartShape(0), 0
        self.shape = Shape([self._part])

    def visit(self, value: Any, place: Place, depth: int) -> None:
        """Record `value`, which may open `depth` more levels."""
        kind = type(value)
        if kind is str:
            self._string(value, place, depth)
        elif kind is bytes:
            self.shape.variables.add(self._part.first + len(self._part.places))
            self._part.places.append(place)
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
        if layout is formats.DELTA and self.shape.fragment != "whole":
            # A choice lies two steps below its chunk.
            chunk = parent[0] if parent and parent[1] == "choices" and parent[0] else place
            self.shape.fragment = "whole" if chunk[0] is None else "quoted"
        return layout if len(found) == len(pairs) else (_NO_MEMBERS, formats.distrusted(scope))

    def _object(self, pairs: tuple[tuple[str, Any], ...], place: Place, depth: int) -> None:
        members, rest = self._layout(pairs, place)
        key_place, places = (place, None, rest), self._part.places
        for key, value in pairs:
            places.append(key_place)
            self.visit(value, (place, key, members.get(key, rest)), depth)

    def _array(self, items: list[Any], place: Place, depth: int) -> None:
        scope = place[2]
        are_turns = depth and scope in formats.TURNS and not otlp.attribute(items[0])
        if not are_turns and any(map(otlp.attribute, items)):
            self._attributes(items, place, depth)
        else:
            for index, item in enumerate(items):
                self.visit(item, (place, index, scope), depth)

    def _attributes(self, items: list[Any], place: Place, depth: int) -> None:
        members, rest = self._layout(list(otlp.members(items)), place)
        key_place = (place, None, rest)
        for index, item in enumerate(items):
            if not (attribute := otlp.attribute(item)):
                self.visit(item, (place, index, rest), depth)
                continue
            name = attribute[0]
            for key, value in item:
                self._part.places.append(key_place)
                if key == "key":
                    self._part.places.append(key_place)
                else:
                    self.visit(value, (place, name, members.get(name, rest)), max(depth - 1, 0))

    def _wrapper(self, pairs: tuple[tuple[str, Any]], place: Place, depth: int) -> None:
        """An OTLP wrapper adds no step to the path and leaves the scope as it is."""
        value = pairs[0][1]
        self._part.places.append((place, None, place[2]))
        if type(value) is tuple and len(value) == 1 and value[0][0] == "values" and depth:
            self._wrapper(value, place, depth - 1)
        else:
            self.visit(value, place, depth)

    def _string(self, text: str, place: Place, depth: int) -> None:
        part, shape = self._part, self.shape
        index = len(part.places)
        part.places.append(place)
        if part.first + index not in self._inner:
            part.strings.append(index)
            shape.names_files |= place[2].holds in ("file", "link")
            if text == BLANK:
                shape.variables.add(part.first + index)
            return
        (first, values), number = self._inner[part.first + index], self._number
        self._part, self._number = PartShape(first, (number, index)), len(shape.parts)
        shape.parts.append(self._part)
        parent, step, scope = place
        for value in values:
            self.visit(value, place if scope.unwraps else (parent, step, DATA[scope.role]), depth)
        self._part, self._number = part, number

"""Paths such as `messages[2].content`: writing them out, and matching patterns against them."""

import re
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from guardrail.payloads.document import Part, Place

T = TypeVar("T")
# The nearest key that tells something, and the nearest vague one below it.
_Names = tuple[str | None, str | None]

_LONGEST_SHOWN_KEY = 100
_ORDINARY_PATH_BYTES, _LONG_PATHS_BYTES = 200, 4 * 1024 * 1024
# These say nothing of their own, so the key above them counts. DynamoDB writes S and N.
_VAGUE_KEYS = frozenset(
    {"value", "number", "raw", "e164", "plain", "S", "N", "$date", "$numberLong"}
)
_SEGMENT = r"(?:\*\*?|[^.\[\]*]+)"
_INDEXES = r"(?:\[(?:\*|\d+)\])*"
_PATTERN = re.compile(rf"(?=.){_SEGMENT}?{_INDEXES}(?:\.{_SEGMENT}{_INDEXES})*\Z")
_STEP = re.compile(r"\[(?:\*|\d+)\]|[^.\[]+")


class Renderer:
    """Writes out the paths of one document's places, each step once.

    Paths of an ordinary length are always whole. Once the longer ones have taken a few megabytes,
    the rest of them end in an ellipsis.
    """

    __slots__ = ("_known", "_room", "_shortened", "_show_key")

    def __init__(self, show_key: Callable[[str], str]) -> None:
        self._show_key = show_key
        self._known: dict[int, str] = {}
        self._shortened: dict[str, str] = {}
        self._room = _LONG_PATHS_BYTES

    def path(self, place: Place) -> str:
        """Return the path of a value; for a key, the path of its object."""
        parent, step, _ = place
        if (above := self._known.get(id(parent))) is None:
            above = self._known[id(parent)] = "" if parent is None else self.path(parent)
        if step is None or above in self._shortened:
            return above
        if isinstance(step, int):
            path = f"{above}[{step}]"
        else:
            key = self._show_key(step)[:_LONGEST_SHOWN_KEY]
            path = f"{above}.{key}" if above else key
        if (size := path.__sizeof__()) > _ORDINARY_PATH_BYTES:
            self._room -= size
            if self._room < 0:
                path = path[:_LONGEST_SHOWN_KEY] + "…"
                return self._shortened.setdefault(path, path)
        return path


def render(place: Place, show_key: Callable[[str], str]) -> str:
    """Return the whole path of one place. Keys go through `show_key`."""
    return Renderer(show_key).path(place)


def is_key(place: Place) -> bool:
    return place[1] is None and place[0] is not None


class Labels:
    """Finds what names each value of one document, climbing from each container once."""

    __slots__ = ("_known", "_names_a_type")

    def __init__(self, names_a_type: Callable[[str], bool]) -> None:
        self._names_a_type = names_a_type
        self._known: dict[int, _Names] = {}

    def of(self, part: Part, index: int) -> str | None:
        """Return a value's key, its array's key, or the name in a name-and-value pair."""
        parent, step, _ = place = part.places[index]
        if step in ("value", "number") and index >= 3:
            owner, sibling, _ = part.places[index - 2]
            if (
                owner is parent
                and sibling in ("name", "key", "type")
                and self._names_a_type(part.texts[index - 2])
            ):
                return part.texts[index - 2]
        telling, vague = self._names(place)
        return vague if telling is None else telling

    def _names(self, place: Place) -> _Names:
        parent, step, _ = place
        if parent is None or not (type(step) is int or step in _VAGUE_KEYS):
            return step, None  # type: ignore[return-value]
        if (above := self._known.get(id(parent))) is None:
            above = self._known[id(parent)] = self._names(parent)
        return (above[0], step) if isinstance(step, str) else above


def parse_pattern(pattern: str) -> tuple[str, ...]:
    if not _PATTERN.match(pattern):
        raise ValueError("not a path; write it like metadata.id, messages[*].name or **.password")
    return tuple(_STEP.findall(pattern))


class PathRules(Generic[T]):
    """It finds the rules whose patterns match a place, or anything above it."""

    def __init__(self, rules: Sequence[tuple[str, T]]) -> None:
        self._patterns = [parse_pattern(pattern) for pattern, _ in rules]
        self._values = [value for _, value in rules]
        self._start = self._close({(rule, 0) for rule in range(len(rules))})

    def for_document(self) -> Callable[[Place], list[T]]:
        """A lookup that remembers one document's places, so that each step is taken once."""
        known: dict[int, set[tuple[int, int]]] = {}

        def progress(place: Place | None) -> set[tuple[int, int]]:
            if place is None:
                return self._start
            if id(place) not in known:
                known[id(place)] = self._advance(progress(place[0]), place[1])
            return known[id(place)]

        def lookup(place: Place) -> list[T]:
            done = [rule for rule, at in progress(place) if at == len(self._patterns[rule])]
            return [self._values[rule] for rule in sorted(done)]

        return lookup

    def _advance(
        self, states: set[tuple[int, int]], step: str | int | None
    ) -> set[tuple[int, int]]:
        if step is None or not states:
            return states
        # A dotted key, as in OpenTelemetry, is addressed like the nested keys that it stands for.
        names = [f"[{step}]"] if isinstance(step, int) else step.split(".")
        wildcard = "[*]" if isinstance(step, int) else "*"
        for name in names:
            moved = set()
            for rule, at in states:
                pattern = self._patterns[rule]
                if at == len(pattern) or pattern[at] == "**":
                    moved.add((rule, at))
                elif pattern[at] in (name, wildcard):
                    moved.add((rule, at + 1))
            states = self._close(moved)
        return states

    def _close(self, states: set[tuple[int, int]]) -> set[tuple[int, int]]:
        """`**` may also stand for no step at all."""
        for rule, at in list(states):
            while self._patterns[rule][at : at + 1] == ("**",):
                at += 1
                states.add((rule, at))
        return states

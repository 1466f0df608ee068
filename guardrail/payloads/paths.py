"""Write out paths such as `messages[2].content`, and find the key that names a value."""

from __future__ import annotations

from collections.abc import Callable

import cython

from guardrail.kernel.types import Int
from guardrail.payloads.document import Part, Place

# The nearest key that tells something, and the nearest vague one below it.
_Names = tuple[str | None, str | None]

_LONGEST_SHOWN_KEY = 100
# A path of this many characters is ordinary, however wide they are.
_SHORT_PATH = 30
_ORDINARY_PATH_BYTES, _LONG_PATHS_BYTES = 200, 4 * 1024 * 1024
# These say nothing of their own, so the key above them counts. DynamoDB writes S and N.
_VAGUE_KEYS = frozenset(
    {"value", "number", "raw", "e164", "plain", "S", "N", "$date", "$numberLong"}
)


@cython.final
@cython.cclass
class Renderer:
    """Writes out the paths of one document's places, each step once.

    Paths of an ordinary length are always whole. Once the longer ones have taken a few megabytes,
    the rest of them end in an ellipsis.
    """

    _show_key: Callable[[str], str]
    _known: dict[int, str]
    _shortened: dict[str, str]
    _room: Int

    def __init__(self, show_key: Callable[[str], str]) -> None:
        self._show_key, self._known, self._shortened = show_key, {}, {}
        self._room = _LONG_PATHS_BYTES

    @cython.ccall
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
        if len(path) > _SHORT_PATH and (size := path.__sizeof__()) > _ORDINARY_PATH_BYTES:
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


@cython.final
@cython.cclass
class Labels:
    """Finds what names each value of one document, climbing from each container once."""

    _names_a_type: Callable[[str], bool]
    _known: dict[int, _Names]

    def __init__(self, names_a_type: Callable[[str], bool]) -> None:
        self._names_a_type = names_a_type
        self._known = {}

    def of(self, part: Part, index: Int) -> str | None:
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

    @cython.cfunc
    def _names(self, place: Place) -> _Names:
        parent, step, _ = place
        if parent is None or not (type(step) is int or step in _VAGUE_KEYS):
            return step, None  # type: ignore[return-value]
        if (above := self._known.get(id(parent))) is None:
            above = self._known[id(parent)] = self._names(parent)
        return (above[0], step) if isinstance(step, str) else above

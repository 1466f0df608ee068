"""Cut a large record down to a small one of the same shape, keeping other parts each time."""

import json
from random import Random
from typing import Any

from guardrail.payloads.causes import UnreadableError

# The rough size of what is kept, in characters.
_BUDGET = 3000
_LONGEST_STRING = 256
_MOST_ITEMS = 6
_MOST_MEMBERS = 24
# Each layer of JSON inside a string doubles the backslashes of what is written into it.
MOST_LAYERS = 3
_MOST_KEPT = 5 * _BUDGET


def shrunk(source: str, rng: Random) -> str:
    """Raises `UnreadableError` if no small record has its shape."""
    small = source if len(source) <= _BUDGET else _cut_down(source, rng)
    if len(small) > _MOST_KEPT:
        raise UnreadableError("too_large")
    return small


def _cut_down(source: str, rng: Random) -> str:
    try:
        # Of several JSON lines, the first stands for all.
        body = source.strip(" \t\r\n\ufeff")
        value, end = json.JSONDecoder(strict=False).raw_decode(body)
        if isinstance(value, dict | list | str) and body[end:].lstrip()[:1] in ("", "{"):
            return json.dumps(_Shrinker(rng).shrink(value), ensure_ascii=False)
    except (ValueError, RecursionError):
        pass
    return source[:_BUDGET]


class _Shrinker:
    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._room = _BUDGET
        self._layers = 0

    def shrink(self, value: Any) -> Any:
        self._room -= 8
        if isinstance(value, str):
            return self._string(value)
        if isinstance(value, list):
            kept = self._some(value, _MOST_ITEMS, 0)
            return [kept[at] for at in sorted(kept)]
        if isinstance(value, dict):
            # Members are the last to go.
            keys = list(value)
            kept = self._some(list(value.values()), _MOST_MEMBERS, -_BUDGET)
            return {self._cut(keys[at]): kept[at] for at in sorted(kept)}
        return value

    def _some(self, values: list[Any], most: int, least_room: int) -> dict[int, Any]:
        kept: dict[int, Any] = {}
        for at in self._rng.sample(range(len(values)), min(len(values), most)):
            # A role or a type is short, and says what its object is.
            is_a_tag = least_room and isinstance(values[at], str) and len(values[at]) < 40
            if is_a_tag or not kept or self._room >= least_room:
                kept[at] = self.shrink(values[at])
        return kept

    def _string(self, text: str) -> str:
        if len(text) > _LONGEST_STRING and text[0] in "{[" and self._layers < MOST_LAYERS:
            self._layers += 1
            try:
                return json.dumps(self.shrink(json.loads(text)), ensure_ascii=False)
            except ValueError:
                pass
            finally:
                self._layers -= 1
        return self._cut(text)

    def _cut(self, text: str) -> str:
        self._room -= min(len(text), _LONGEST_STRING)
        return text[:_LONGEST_STRING]

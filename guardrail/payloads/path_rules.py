"""Match patterns such as `messages[*].name` against the places of a payload."""

import re
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from guardrail.payloads.shapes import Place

T = TypeVar("T")

_SEGMENT = r"(?:\*\*?|[^.\[\]*]+)"
_INDEXES = r"(?:\[(?:\*|\d+)\])*"
_PATTERN = re.compile(rf"(?=.){_SEGMENT}?{_INDEXES}(?:\.{_SEGMENT}{_INDEXES})*\Z")
_STEP = re.compile(r"\[(?:\*|\d+)\]|[^.\[]+")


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

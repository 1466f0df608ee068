"""Two ways to find every offset at which a trigger ends. They must agree exactly."""

import threading
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Protocol

import regex


class MatchEngine(Protocol):
    """A match engine reports where each trigger ends. All engines report the same."""

    def __init__(self, triggers: Sequence[bytes]) -> None: ...

    def scan(self, data: bytes) -> Mapping[int, Sequence[int]]:
        """For each trigger that occurs, by its index, the ascending offsets at which it ends."""


class HyperscanEngine:
    """All triggers in one vectorised pass."""

    def __init__(self, triggers: Sequence[bytes]) -> None:
        import hyperscan

        self._database = hyperscan.Database()
        self._database.compile(
            expressions=list(triggers),
            ids=list(range(len(triggers))),
            flags=[hyperscan.HS_FLAG_CASELESS] * len(triggers),
        )
        self._new_scratch = partial(hyperscan.Scratch, self._database)
        self._thread = threading.local()

    def scan(self, data: bytes) -> Mapping[int, Sequence[int]]:
        # A scan releases the GIL, and two scans may not share working memory.
        if not hasattr(self._thread, "scratch"):
            self._thread.scratch = self._new_scratch()
        ends: defaultdict[int, array[int]] = defaultdict(lambda: array("I"))

        def record(trigger: int, _start: int, end: int, _flags: int, _context: object) -> None:
            ends[trigger].append(end)

        self._database.scan(data, record, scratch=self._thread.scratch)
        return ends


class RegexEngine:
    """One pass per trigger, for platforms without Hyperscan."""

    def __init__(self, triggers: Sequence[bytes]) -> None:
        # Searching backwards with overlaps visits every end offset, as Hyperscan does.
        self._triggers = [regex.compile(each, regex.I | regex.REVERSE) for each in triggers]

    def scan(self, data: bytes) -> Mapping[int, Sequence[int]]:
        ends: dict[int, array[int]] = {}
        for index, trigger in enumerate(self._triggers):
            found = array("I", (match.end() for match in trigger.finditer(data, overlapped=True)))
            if found:
                ends[index] = found[::-1]
        return ends


def best_engine() -> type[MatchEngine]:
    return HyperscanEngine if find_spec("hyperscan") else RegexEngine

"""Two ways to find every offset at which a trigger ends. They must agree exactly."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from typing import Any, ClassVar, Protocol

import cython
import regex

from guardrail.detectors.text.signals import NUMBER_BITS
from guardrail.kernel.arrays import Buffer, Ints
from guardrail.kernel.types import Int

_BITS = cython.declare(Int, NUMBER_BITS)


class MatchEngine(Protocol):
    """A match engine reports where each trigger ends. All engines report the same."""

    def __init__(self, triggers: Mapping[int, bytes]) -> None:
        """`triggers` are expressions by their numbers."""

    def scan(self, data: Buffer, hits: Ints) -> None:
        """Add a hit, in any order, for each offset at which a trigger ends."""


class Store(Protocol):
    """A store keeps compiled triggers from one process to the next."""

    def get(self, name: str) -> bytes | None: ...

    def put(self, name: str, data: bytes) -> None: ...


class HyperscanEngine:
    """All triggers in one vectorised pass."""

    # Compiling takes a quarter of a second. Only a command sets this: the library does no I/O.
    store: ClassVar[Store | None] = None

    def __init__(self, triggers: Mapping[int, bytes]) -> None:
        import hyperscan

        # Hyperscan refuses an empty list, and no text holds this byte.
        triggers = triggers or {0: b"\xff"}
        digest = sha256(repr(triggers).encode()).hexdigest()
        name, database = f"triggers-{digest[:24]}.db", None
        if self.store and (stored := self.store.get(name)):
            # It refuses a file that is damaged, or is for another version or processor.
            with suppress(hyperscan.error):
                database = hyperscan.loadb(stored, hyperscan.HS_MODE_BLOCK)
        if database is None:
            flags = [hyperscan.HS_FLAG_CASELESS] * len(triggers)
            database = hyperscan.Database()
            database.compile(expressions=[*triggers.values()], ids=[*triggers], flags=flags)
            if self.store:
                self.store.put(name, hyperscan.dumpb(database))
        self._database: Any = database
        self._new_scratch = hyperscan.Scratch
        self._thread = threading.local()

    def scan(self, data: Buffer, hits: Ints) -> None:
        # A scan releases the GIL, and two scans may not share working memory.
        if (scratch := getattr(self._thread, "scratch", None)) is None:
            scratch = self._thread.scratch = self._new_scratch(self._database)
        self._database.scan(memoryview(data.store)[: data.size], _record, 0, hits, scratch)


def _record(trigger: Int, _start: object, end: Int, _flags: object, hits: Ints) -> None:
    hits.append(end << _BITS | trigger)


class RegexEngine:
    """One pass per trigger, for platforms without Hyperscan."""

    def __init__(self, triggers: Mapping[int, bytes]) -> None:
        # Searching backwards with overlaps visits every end offset, as Hyperscan does.
        flags = regex.I | regex.REVERSE
        self._triggers = {number: regex.compile(each, flags) for number, each in triggers.items()}

    def scan(self, data: Buffer, hits: Ints) -> None:
        encoded = data.encoded(0, data.size)
        for number, trigger in self._triggers.items():
            for match in trigger.finditer(encoded, overlapped=True):
                hits.append(match.end() << _BITS | number)


def best_engine() -> type[MatchEngine]:
    return HyperscanEngine if find_spec("hyperscan") else RegexEngine

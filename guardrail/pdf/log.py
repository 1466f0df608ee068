"""What a redaction removed, and what was checked."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Progress = Callable[[int, int], object]

# The type of a string that the caller named.
NAMED = "STRING"


class Hit(NamedTuple):
    """A hit is a range of text that must be removed."""

    start: int
    end: int
    type: str
    value: str


class VerificationProblem(NamedTuple):
    """This keeps a result from being verified. No field holds anything from the file."""

    place: str
    reason: str
    page: int | None = None
    type: str | None = None


@dataclass(repr=False)
class RedactionLog:
    """The log says what was removed and whether that was verified. It quotes nothing."""

    verified: bool = False
    dry_run: bool = False
    pages: int = 0
    problems: list[VerificationProblem] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    input_sha256: str = ""
    output_sha256: str | None = None
    _named: list[str] = field(default_factory=list)
    _removed: dict[str, str] = field(default_factory=dict)
    _pages: set[int] = field(default_factory=set)
    _types: Counter[str] = field(default_factory=Counter)
    _places: Counter[str] = field(default_factory=Counter)
    _stripped: Counter[str] = field(default_factory=Counter)
    _parts_left: set[str] = field(default_factory=set)

    @property
    def removed_strings(self) -> list[str]:
        return list(self._removed)

    @property
    def pages_affected(self) -> list[int]:
        return sorted(self._pages)

    @property
    def not_found(self) -> list[str]:
        return [string for string in self._named if string not in self._removed]

    def as_dict(self, masked: bool = False) -> dict[str, Any]:
        """The log as JSON. If `masked`, it holds no removed value and no named string."""

        def shown(value: str, kind: str) -> str:
            if not masked:
                return value
            return f"[{NAMED}_{self._named.index(value) + 1}]" if kind == NAMED else f"[{kind}]"

        return {
            "v": 1,
            "verified": self.verified,
            "dry_run": self.dry_run,
            "removed_strings": [shown(*each) for each in self._removed.items()],
            "pages_affected": self.pages_affected,
            "pages": self.pages,
            "counts": {"by_type": dict(self._types), "by_place": dict(self._places)},
            "not_found": [shown(string, NAMED) for string in self.not_found],
            "parts_left": [shown(each, NAMED) for each in self._named if each in self._parts_left],
            "stripped": dict(self._stripped),
            "checks": self.checks,
            "problems": [problem._asdict() for problem in self.problems],
            "input_sha256": self.input_sha256,
            "output_sha256": self.output_sha256,
        }

    def __repr__(self) -> str:
        return f"RedactionLog(verified={self.verified}, removed={len(self._removed)})"


class Recorder:
    """This is the writing side of a log, which callers of `redact` don't see."""

    def __init__(self, named: list[str]) -> None:
        self.log = RedactionLog(_named=named)
        self.pages = self.log._pages

    def removed(self, hits: Iterable[Hit], place: str, page: int | None = None) -> None:
        for hit in hits:
            self.log._removed.setdefault(hit.value, hit.type)
            self.log._types[hit.type] += 1
            self.log._places[place] += 1
            if page:
                self.pages.add(page)

    def seen(self, hits: Iterable[Hit]) -> None:
        """Values that went as part of a longer one."""
        for hit in hits:
            if hit.type == NAMED:
                self.log._removed.setdefault(hit.value, hit.type)

    def stripped(self, what: str, count: int = 1) -> None:
        self.log._stripped[what] += count

    def parts_left(self, strings: Iterable[str]) -> None:
        self.log._parts_left.update(strings)

    def checked(self, *checks: str) -> None:
        self.log.checks = sorted({*self.log.checks, *checks})

"""Cut a JSON document of any size into pieces that are each valid JSON, with their keys."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PIECE_SIZE = 128 * 1024
_SCALARS = (
    r'(?:"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"|[\s\ufeff:0-9.eE+-]++|true|false|null|NaN|Infinity)*+'
)
_STEP = re.compile(rf"({_SCALARS})([\[\]{{}},])")
_CUT_SHORT = re.compile(rf'{_SCALARS}(?:(?P<string>"[^\n]*)|[A-Za-z]{{0,8}})\Z')
_MAY_END_STRING = re.compile(r'"(?<![^\\]\\")|\n')
_CLOSERS = {"{": "}", "[": "]"}


class Piece(NamedTuple):
    """`text` is a stretch of the input; `before` and `after` make it a whole document."""

    text: str
    before: str = ""
    after: str = ""
    # What closes `before`.
    closers: str = ""


class JsonCutter:
    """It follows one document. When `rest` is set that has ended, or turned out not to be JSON."""

    def __init__(self, largest: int) -> None:
        self.rest: str | None = None
        self._largest = largest
        self._text = ""
        self._position = 0
        # The middle of a long string, such as an image, is set aside so that it is read only once.
        self._in_string = False
        self._aside: list[str] = []
        self._size = 0
        # For each open container, the text from its key to its bracket.
        self._open: list[str] = []
        self._last_mark = ""
        self._before = self._closers = ""

    def feed(self, more: str) -> Iterator[Piece]:
        self._aside.append(more)
        self._size += len(more)
        if self._in_string and self._size <= self._largest and not _MAY_END_STRING.search(more):
            return
        text, position, start = self._unanswered(), self._position, 0
        while (step := _STEP.match(text, position)) and self._follows(step[1], step[2]):
            position = step.end()
            if not self._open:
                self.rest = text[position:]
                yield Piece(text[start:position], self._before, "", self._closers)
                return
            if step[2] == "," and position - start > _PIECE_SIZE:
                closers = "".join(_CLOSERS[each[-1]] for each in reversed(self._open))
                yield Piece(text[start : position - 1], self._before, closers, self._closers)
                yield Piece(",")
                self._before, self._closers, start = "".join(self._open), closers, position
        self._text, self._position = text[start:], position - start
        self._aside, self._size = [], len(self._text)
        cut_short = None if step else _CUT_SHORT.match(text, position)
        self._in_string = bool(cut_short and cut_short["string"])
        if not cut_short or self._size > self._largest:
            yield from self.give_up(step.start(2) if step else position, text, start)

    def give_up(self, at: int = 0, text: str | None = None, start: int = 0) -> Iterator[Piece]:
        """Hand over what was read, up to the line that is not JSON; all of it if the input ends."""
        if text is None:
            end = len(text := self._unanswered())
        else:
            end = text.rfind("\n", start, at) + 1 or text.find("\n", at) + 1 or len(text)
        self.rest = text[end:]
        yield Piece(text[start:end], self._before, "", self._closers)

    def _unanswered(self) -> str:
        return "".join([self._text, *self._aside])

    def _follows(self, scalars: str, mark: str) -> bool:
        inside = self._open[-1][-1] if self._open else ""
        last, self._last_mark = self._last_mark, mark
        if mark == ",":
            return True
        if mark not in _CLOSERS:
            return bool(inside) and _CLOSERS[self._open.pop()[-1]] == mark
        key = scalars.strip(" \t\r\n\ufeff")
        self._open.append(key + mark)
        # This is what tells the next record from the rest of one that was cut short.
        return last not in ("}", "]") and (key.endswith(":") if inside == "{" else not key)

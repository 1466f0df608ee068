"""Copy a traceback, so that its source lines and variables are masked.

Some formatters print variables, and a filter can't tell which formatter follows it. A variable is
therefore masked only when one asks for it: a repr may be slow, or query a database.
"""

import ast
import inspect
import linecache
import opcode
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from types import CodeType, FrameType, TracebackType
from typing import Any

from guardrail.log_filter.values import SCALARS, ValueMasker, texts_of

# The first line, the last line, the first column and the last column of an expression.
_Position = tuple[int | None, int | None, int | None, int | None]

# rich shows this many lines around the one that raised.
_CONTEXT_LINES = 3
_DOTTED_NAME = re.compile(r"\w++(?:\s*+\.\s*+\w++)*+")
_BUILT_IN = SCALARS | {bytes, dict, list, tuple, set, frozenset}


class TracebackMasker:
    """It makes a traceback whose variables and source lines are masked."""

    def __init__(self, values: ValueMasker) -> None:
        self._values = values
        self._masked_lines = lru_cache(maxsize=1024)(self._mask_lines)

    def mask(self, traceback: Any) -> TracebackType | None:
        links = []
        while traceback is not None:
            links.append(traceback)
            traceback = traceback.tb_next
        copy = None
        for link in reversed(links):
            frame, line = link.tb_frame, link.tb_lineno or 0
            masked, instruction = self.frame(frame, line, _position(frame.f_code, link.tb_lasti))
            copy = TracebackType(copy, masked, instruction, line)
        return copy

    def frame(
        self, frame: FrameType, line: int, position: _Position = (None,) * 4
    ) -> tuple[FrameType, int]:
        """A frame like `frame` that has no caller, and the offset of its current instruction."""
        filename, source = self._source(frame, line, max(position[1] or line, line))
        if source != linecache.getline(frame.f_code.co_filename, line):
            position = (None,) * 4
        code, instruction = _code(filename, frame.f_code.co_name, line, position)
        module = {"__name__": frame.f_globals.get("__name__")}
        # The code is a generator's, so nothing runs.
        return eval(code, module, _Variables(self._values, frame, source)).gi_frame, instruction

    def _source(self, frame: FrameType, line: int, last: int) -> tuple[str, str]:
        """The name under which formatters will find the masked source, and its line `line`."""
        filename = frame.f_code.co_filename
        lines = linecache.getlines(filename, frame.f_globals)
        window = slice(max(line - 1 - _CONTEXT_LINES, 0), last + _CONTEXT_LINES)
        shown = tuple(lines[window])
        if (masked := self._masked_lines(shown)) != shown:
            # Another spelling of the same path, which leaves the cache's real entry alone.
            folder, name = os.path.split(os.path.abspath(filename))
            filename = os.path.join(folder, ".", name)
            lines = _cached_lines(filename, len(lines))
            lines[window] = masked
        return filename, lines[line - 1] if 0 < line <= len(lines) else ""

    def _mask_lines(self, lines: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self._values.mask(line.rstrip("\n")) + "\n" for line in lines)


class WithCallers:
    """This masked traceback's first frame leads to its callers, for loguru's `backtrace`."""

    # A real frame can't be given a caller. structlog reads the raw exception in place of
    # anything that fails `isinstance`.
    __class__ = TracebackType  # type: ignore[assignment]

    def __init__(self, masker: TracebackMasker, masked: TracebackType, original: Any) -> None:
        self.tb_frame = _CalledFrame(masker, masked.tb_frame, original.tb_frame)
        self.tb_lineno, self.tb_lasti = masked.tb_lineno, masked.tb_lasti
        self.tb_next = masked.tb_next


class _CalledFrame:
    def __init__(self, masker: TracebackMasker, masked: FrameType, original: FrameType) -> None:
        self._masker, self._masked, self._original = masker, masked, original

    @cached_property
    def f_back(self) -> "_CalledFrame | None":
        if not (caller := self._original.f_back):
            return None
        masked, _ = self._masker.frame(caller, caller.f_lineno or 0)
        return _CalledFrame(self._masker, masked, caller)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._masked, name)


class _Variables(Mapping[str, Any]):
    """A frame's local variables, masked by name. It also answers for a global, as loguru asks."""

    def __init__(self, values: ValueMasker, frame: FrameType, source: str) -> None:
        self._values, self._frame, self._source = values, frame, source

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._frame.f_locals))

    def __len__(self) -> int:
        return len(self._frame.f_locals)

    def __contains__(self, name: object) -> bool:
        return name in self._frame.f_locals

    def __getitem__(self, name: str) -> Any:
        try:
            value = self._frame.f_locals[name]
        except KeyError:
            value = self._frame.f_globals[name]
        paths = [re.findall(r"\w+", each) for each in _DOTTED_NAME.findall(self._source)]
        return self._variable(name, value, paths)

    def copy(self) -> dict[str, Any]:
        return dict(self)

    def _variable(self, name: str, value: Any, paths: list[list[str]]) -> Any:
        """loguru also prints the attributes that the source line names, so those are kept."""
        paths = [path[1:] for path in paths if path[0] == name and path[1:]]
        if not paths and (inspect.isfunction(value) or inspect.isclass(value)):
            return value
        masked = self._values.mask_named(name, value)
        if type(value) in _BUILT_IN:
            return masked
        variable = _Variable(texts_of(masked)[1])
        for attribute in {path[0] for path in paths}:
            with suppress(AttributeError):
                found = inspect.getattr_static(value, attribute)
                vars(variable)[attribute] = self._variable(attribute, found, paths)
        return variable


class _Variable:
    __slots__ = ("__dict__", "__shown")

    def __init__(self, shown: str) -> None:
        self.__shown = shown

    def __repr__(self) -> str:
        return self.__shown


def _position(code: CodeType, instruction: int) -> _Position:
    positions = (
        islice(code.co_positions(), instruction // 2, None) if instruction >= 0 else iter(())
    )
    return next(positions, (None,) * 4)


def _cached_lines(filename: str, count: int) -> list[str]:
    entry: Any = linecache.cache.get(filename)
    # With no time of change, an entry is never read again from the disk.
    if not entry or len(entry) < 4 or entry[1] is not None or len(entry[2]) != count:
        entry = linecache.cache[filename] = (0, None, ["\n"] * count, filename)
    lines: list[str] = entry[2]
    return lines


@lru_cache(maxsize=1024)
def _code(filename: str, name: str, line: int, position: _Position) -> tuple[CodeType, int]:
    """Code with an instruction at `position`, from which tracebacks draw their carets."""
    first, last, start, end = position
    tree = ast.parse("lambda: (yield)", mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            node.lineno, node.end_lineno = line, max(last or line, line)
            is_known = first == line and start is not None and end is not None
            node.col_offset, node.end_col_offset = (start or 0, end) if is_known else (-1, -1)
    code: CodeType = compile(tree, "", "eval").co_consts[0]
    # Without these flags, the frame's variables are whatever mapping it is given.
    flags = code.co_flags & ~(inspect.CO_OPTIMIZED | inspect.CO_NEWLOCALS)
    code = code.replace(co_filename=filename, co_name=name, co_qualname=name, co_flags=flags)
    return code, 2 * code.co_code[::2].index(opcode.opmap["YIELD_VALUE"])

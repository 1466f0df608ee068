"""Copy an exception with its causes, members, notes and tracebacks, all masked."""

from collections.abc import Iterator
from contextlib import suppress
from types import MemberDescriptorType, TracebackType
from typing import Any

from guardrail.log_filter.stand_ins import exception_like, unreadable
from guardrail.log_filter.tracebacks import TracebackMasker, WithCallers
from guardrail.log_filter.values import ValueMasker, texts_of

ExcInfo = tuple[type[BaseException], BaseException, TracebackType | None]


class ExceptionMasker:
    """It makes a masked stand-in for an exception and its causes."""

    def __init__(self, values: ValueMasker) -> None:
        self._values = values
        self._tracebacks = TracebackMasker(values)

    def mask(self, error: BaseException, traceback: Any, *, with_callers: bool = False) -> ExcInfo:
        """Never raises. Even a clean exception is copied, as it leads to its raw traceback."""
        try:
            masked: Any = self._tracebacks.mask(traceback)
            copy = BaseException.with_traceback(self._chain(error), masked)
            if masked and with_callers:
                masked = WithCallers(self._tracebacks, masked, traceback)
        except Exception as failure:
            text = unreadable(failure)
            copy, masked = exception_like(type(error), text, text), None
        return type(error), copy, masked

    def _chain(self, root: BaseException) -> BaseException:
        copies: dict[int, BaseException] = {}

        def copy_of(error: BaseException) -> BaseException:
            if id(error) not in copies:
                members = [copy_of(each) for each in _members(error)]
                copies[id(error)] = self._masked(error, members)
            return copies[id(error)]

        for error in _related(root):
            copy = copy_of(error)
            for link in ("__cause__", "__context__"):
                if (linked := getattr(error, link)) is not None:
                    object.__setattr__(copy, link, copy_of(linked))
            object.__setattr__(copy, "__suppress_context__", error.__suppress_context__)
            if error is not root:
                copy.with_traceback(self._tracebacks.mask(error.__traceback__))
        return copy_of(root)

    def _masked(self, error: BaseException, members: list[BaseException]) -> BaseException:
        """A copy without links or traceback, of the same class if that prints the masked texts."""
        text, shown, *_ = texts_of(error)
        # The name counts as a cue, as in "InvalidToken: ...".
        name = f"{type(error).__name__}: "
        text, shown, notes = self._values.mask(
            [name + text, shown, getattr(error, "__notes__", None)]
        )
        text, copy = text.removeprefix(name), None
        with suppress(Exception):
            clone = self._clone(error, members)
            copy = clone if (str(clone), repr(clone)) == (text, shown) else None
        if copy is None:
            copy = exception_like(type(error), text, shown, members)
        if notes is not None:
            vars(copy)["__notes__"] = notes
        return copy

    def _clone(self, error: BaseException, members: list[BaseException]) -> BaseException:
        """An instance of the same class with masked state, made without the class's own code."""
        kind, masked = type(error), self._values.mask_named
        base: Any = next(each for each in kind.__mro__ if each.__module__ == "builtins")
        if isinstance(error, BaseExceptionGroup):
            args = (self._values.mask(error.message), members)
            copy: BaseException = base.__new__(kind, *args)
        else:
            args = tuple(map(self._values.mask, error.args))
            copy = base.__new__(kind)
        object.__setattr__(copy, "args", args)
        vars(copy).update({name: masked(name, each) for name, each in vars(error).items()})
        for name, slot in _slots(kind):
            with suppress(AttributeError):
                if (value := slot.__get__(error)) is not None:
                    slot.__set__(copy, masked(name, value))
        return copy


def _members(error: BaseException) -> tuple[BaseException, ...]:
    return error.exceptions if isinstance(error, BaseExceptionGroup) else ()


def _related(root: BaseException) -> list[BaseException]:
    errors, seen = [root], {id(root)}
    for error in errors:
        for each in (error.__cause__, error.__context__, *_members(error)):
            if each is not None and id(each) not in seen:
                seen.add(id(each))
                errors.append(each)
    return errors


def _slots(kind: type) -> Iterator[tuple[str, MemberDescriptorType]]:
    """Where built-in exceptions keep their state, such as the `filename` of an OSError."""
    for base in kind.__mro__:
        for name, slot in vars(base).items():
            if isinstance(slot, MemberDescriptorType):
                yield name, slot

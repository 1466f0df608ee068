"""Objects that a formatter can use in place of a value that had to be masked."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from guardrail.payloads.causes import UnreadableError


class MaskedText(str):
    """This is the mask of something that was no string. No format for the original raises on it."""

    _repr: str | None
    _attribute: Callable[[str], Any] | None

    def __new__(
        cls, text: str, shown: str | None = None, attribute: Callable[[str], Any] | None = None
    ) -> "MaskedText":
        """`shown` is the repr, and `attribute` gives the original's masked attributes by name."""
        self = super().__new__(cls, text)
        self._repr, self._attribute = shown, attribute
        return self

    def __repr__(self) -> str:
        return super().__repr__() if self._repr is None else self._repr

    def __index__(self) -> int:
        # A formatter's own "%d" can't show a mask, and would otherwise lose the record.
        return 0

    def __format__(self, spec: str) -> str:
        try:
            return super().__format__(spec)
        except ValueError:
            return str(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not self._attribute:
            raise AttributeError(name)
        return self._attribute(name)

    def __reduce__(self) -> tuple[Any, ...]:
        # The process that unpickles a record may not have this package.
        return str, (str(self),)


def unreadable(error: Exception) -> MaskedText:
    """What stands for a value whose inspection raised `error`, which it never quotes."""
    if isinstance(error, UnreadableError):
        cause = error.args[0]
    else:
        cause = "too_deep" if isinstance(error, RecursionError) else "unsupported_type"
    return MaskedText(f"[UNREADABLE: {cause}]")


def exception_like(
    kind: type[BaseException], text: str, shown: str, members: Sequence[BaseException] = ()
) -> BaseException:
    """An exception with the name of `kind` and this str and repr; a group if it has `members`."""
    named_alike = _named_alike(kind.__module__, kind.__qualname__, bool(members))
    error = named_alike(text, members) if members else named_alike(text)
    vars(error).update(_text=text, _repr=shown)
    return error


@lru_cache(maxsize=256)
def _named_alike(module: str, name: str, is_group: bool) -> type[BaseException]:
    # Not a subclass of the original, which would run its hooks and inherit its properties.
    namespace = {
        "__module__": module,
        "__qualname__": name,
        "__str__": lambda self: self._text,
        "__repr__": lambda self: self._repr,
        "__reduce__": lambda self: (Exception, (self._text,)),
    }
    return type(
        name.rpartition(".")[2], (BaseExceptionGroup if is_group else Exception,), namespace
    )

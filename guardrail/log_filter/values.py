"""Mask any Python value, by showing the guard all that a formatter could write of it, as JSON."""

import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from functools import partial
from itertools import repeat
from types import FunctionType
from typing import Any

from guardrail.guard import Guard, readable
from guardrail.log_filter.containers import Members, container_like, members_of
from guardrail.log_filter.stand_ins import MaskedText, exception_like, unreadable
from guardrail.payloads.causes import UnreadableError
from guardrail.results import Decision

SCALARS = frozenset({str, int, float, bool, type(None)})
# gunicorn's key for a header or an environment variable, such as "{authorization}i".
_ATOM = re.compile(r"\{(.+)\}[ioe]")
# What each member counts against the size limit, so that even empty ones end a walk soon.
_MEMBER_SIZE = 32
# With more members than this, a container is replaced whole if it can't be inspected.
_MOST_ALONE = 1000


class ValueMasker:
    """A value with nothing to mask comes back as the same object, and so does each such part."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._limits = guard.policy.limits

    def check(self, payload: Any) -> Decision:
        """Raises `UnreadableError` if the payload could not be inspected."""
        return readable(self._guard.check(payload))

    def mask(self, value: Any) -> Any:
        """Never raises. Of a container, only the members that can't be inspected are replaced."""
        try:
            return self._whole(value)
        except Exception as error:
            replacement = unreadable(error)
        with suppress(Exception):
            if members := members_of(value):
                return self._each_alone(value, members)
        return replacement

    def mask_named(self, name: object, value: Any) -> Any:
        """Mask `value` as if under the key `name`, so that a name such as "password" counts."""
        return self._entry(name, value)[1]

    def _whole(self, value: Any) -> Any:
        if type(value) is str:
            return self.check(value).output
        view = _View(self._limits.text_bytes + self._limits.media_bytes, self._limits.depth)
        plain = view.of(value)
        is_payload = isinstance(plain, str | list | dict)
        output = self.check(plain).output if is_payload else self.check([plain]).output[0]
        if output is plain and not view.has_repairs:
            return value
        return self._rebuilt(value, plain, output, view)

    def _entry(self, key: object, value: Any) -> tuple[Any, Any]:
        try:
            return self._whole({key: value}).popitem()  # type: ignore[no-any-return]
        except Exception as error:
            return self.mask(key), unreadable(error)

    def _each_alone(self, value: Any, members: Members) -> Any:
        keys, items = members
        if len(items) > _MOST_ALONE:
            raise UnreadableError("too_large")
        if keys is None:
            masked = Members(None, [self.mask_named("", item) for item in items])
        else:
            entries = list(map(self._entry, keys, items))
            masked = Members([key for key, _ in entries], [item for _, item in entries])
        return self._container(value, masked)

    def _rebuilt(self, value: Any, plain: Any, output: Any, view: "_View") -> Any:
        if members := view.members.get(id(plain)):
            return self._rebuilt_container(value, members, plain, output, view)
        if isinstance(plain, list):
            return value if _is_sound(plain, output) else self._stand_in(value, plain, output)
        if isinstance(plain, MaskedText):
            return plain
        if not isinstance(output, str) or output == plain:
            return value
        if type(value) in (bytes, bytearray):
            return type(value)(output.encode("utf-8", "replace"))
        return output if type(value) is str else MaskedText(output)

    def _rebuilt_container(
        self, value: Any, members: Members, plain: Any, output: Any, view: "_View"
    ) -> Any:
        keys, items = members
        is_changed = False
        if keys is not None:
            is_changed = list(plain) != list(output)
            names = zip(keys, plain, output, strict=False)
            keys = [key if name == masked else masked for key, name, masked in names]
            plain, output = list(plain.values()), list(output.values())
        if len(output) != len(plain):
            # The guard empties what would spell a masked value again, such as log probabilities.
            return output
        rebuilt = [self._rebuilt(*each, view) for each in zip(items, plain, output, strict=False)]
        if (
            is_changed
            or not all(map(_is_sound, plain[len(items) :], output[len(items) :]))
            or any(new is not old for new, old in zip(rebuilt, items, strict=True))
        ):
            return self._container(value, Members(keys, rebuilt))
        return value

    def _container(self, value: Any, members: Members) -> Any:
        copy = container_like(value, members)
        if not _prints_itself(copy):
            return copy
        texts = texts_of(copy)
        output = self.check(texts).output
        if _is_sound(texts, output):
            return copy
        if isinstance(copy, dict):
            return dict(dict.items(copy))
        return self._stand_in(copy, texts, output)

    def _stand_in(self, value: Any, texts: list[str], output: list[str]) -> Any:
        text = output[0]
        # A date of birth is recognised in its str, while its repr spells it in another way.
        shown = repr(text) if text != texts[0] and output[1] == texts[1] else output[1]
        if isinstance(value, BaseException):
            return exception_like(type(value), text, shown)
        has_repr = value.__class__.__repr__ is not object.__repr__
        return MaskedText(text, shown if has_repr else None, partial(self._attribute, value))

    def _attribute(self, value: object, name: str) -> Any:
        return self.mask_named(name, getattr(value, name))


class _View:
    """Turns one value into JSON data. Raises `UnreadableError` as soon as that passes a limit."""

    def __init__(self, size: int, depth: int) -> None:
        self._room = size
        self._depth = depth
        self._open: set[int] = set()
        # The members of each container, by the id of its JSON form.
        self.members: dict[int, Members] = {}
        # Set if a formatter would raise on some part, which must then be replaced.
        self.has_repairs = False

    def of(self, value: Any, key: object = None) -> Any:
        kind = type(value)
        self._room -= _MEMBER_SIZE + len(value) if kind is str else _MEMBER_SIZE
        if self._room < 0:
            raise UnreadableError("too_large")
        if kind in SCALARS:
            return value
        if kind is bytes or kind is bytearray:
            return self.of(value.decode("utf-8", "replace"))
        if id(value) in self._open:
            self.has_repairs = True
            return MaskedText("...", "...")
        members = members_of(value, is_listed=key is None and len(self._open) > 0)
        if members is None:
            return self._texts(value)
        if len(self._open) >= self._depth:
            raise UnreadableError("too_deep")
        self._open.add(id(value))
        items = list(map(self.of, members.items, members.keys or repeat(None)))
        self._open.remove(id(value))
        keys = members.keys
        if kind is not dict and _prints_itself(value):
            items.append(self._texts(value))
            keys = None if keys is None else [*keys, ""]
        plain = items if keys is None else _by_name(keys, items)
        self.members[id(plain)] = members
        return plain

    def _texts(self, value: object) -> list[str]:
        texts = texts_of(value)
        self._room -= sum(map(len, texts))
        self.has_repairs |= any(isinstance(each, MaskedText) for each in texts)
        return texts


def texts_of(value: Any) -> list[str]:
    """Its str, its repr, and what a JSON encoder would write instead. None of them raises."""
    texts = [_printed(str, value), _printed(repr, value)]
    if isinstance(value, Enum):
        texts.append(_printed(repr, value.value))
    elif isinstance(value, str):
        texts.append(str.__str__(value))
    elif isinstance(value, int):
        texts.append(_printed(int.__repr__, value))
    elif hasattr(type(value), "__structlog__"):
        texts.append(_printed(lambda each: repr(each.__structlog__()), value))
    return texts


def _is_sound(texts: list[str], output: list[str]) -> bool:
    """Whether an object's texts could all be printed, and needed no mask."""
    return output == texts and not any(isinstance(each, MaskedText) for each in texts)


def _printed(show: Callable[[Any], str], value: object) -> str:
    try:
        return str.__str__(show(value))
    except Exception:
        return MaskedText(f"<unprintable {type(value).__name__}>")


def _prints_itself(container: object) -> bool:
    """Whether its text comes from Python code, which may show more than the members."""
    kind = type(container)
    return isinstance(kind.__repr__, FunctionType) or isinstance(kind.__str__, FunctionType)


def _by_name(keys: list[Any], items: list[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for key, item in zip(keys, items, strict=True):
        name = key if type(key) is str else _name_of(key)
        if name[:1] == "{" and (atom := _ATOM.fullmatch(name)):
            name = atom[1]
        while name in named:
            name = f"{len(named)}/{name}"
        named[name] = item
    return named


def _name_of(key: object) -> str:
    if isinstance(key, bytes):
        return key.decode("utf-8", "replace")
    # The str comes last, where the guard looks for a word such as "password".
    return " ".join(dict.fromkeys(reversed(texts_of(key))))

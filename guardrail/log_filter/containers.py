"""Take a container apart, and build another like it without running the code of its class."""

import dataclasses
from collections import OrderedDict, defaultdict, deque
from collections.abc import Mapping
from typing import Any, NamedTuple

_SEQUENCES = (list, tuple, set, frozenset, deque)


class Members(NamedTuple):
    """These are a container's items, and their names if they have any."""

    # None if the items have no names.
    keys: list[Any] | None
    items: list[Any]


def members_of(value: Any, is_listed: bool = False) -> Members | None:
    """None if `value` is no container. `is_listed` says that it is an item of a sequence."""
    kind = type(value)
    if kind is dict or _is_bare_dict(value):
        return Members(list(dict.keys(value)), list(dict.values(value)))
    if isinstance(value, Mapping):
        pairs = list(value.items())
        return Members([key for key, _ in pairs], [item for _, item in pairs])
    if is_listed and kind in (tuple, list) and len(value) == 2 and type(value[0]) in (str, bytes):
        # Headers and query parameters come as pairs, whose first half names the second.
        return Members([value[0]], [value[1]])
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return Members(list(kind._fields), list(value))
    if isinstance(value, _SEQUENCES):
        return Members(None, list(value))
    if dataclasses.is_dataclass(kind) and not isinstance(value, BaseException):
        names = [field.name for field in dataclasses.fields(kind) if hasattr(value, field.name)]
        return Members(names, [getattr(value, name) for name in names])
    return None


def container_like(value: Any, members: Members) -> Any:
    """A container of these members: of the type of `value` if possible, or else a built-in one."""
    kind: Any = type(value)
    keys, items = members
    if keys is None:
        return next(base for base in _SEQUENCES if isinstance(value, base))(items)
    if kind in (tuple, list):
        return kind((*keys, *items))
    if isinstance(value, tuple):
        return tuple.__new__(kind, items)
    pairs = dict(zip(keys, items, strict=True))
    if _is_bare_dict(value):
        copy = dict.__new__(kind)
        dict.update(copy, pairs)
        return copy
    if isinstance(value, defaultdict):
        return defaultdict(value.default_factory, pairs)
    if isinstance(value, Mapping):
        return OrderedDict(pairs) if kind is OrderedDict else pairs
    copy = object.__new__(kind)
    for name, item in (getattr(value, "__dict__", {}) | pairs).items():
        object.__setattr__(copy, name, item)
    return copy


def _is_bare_dict(value: object) -> bool:
    """Whether it is a dict with no state besides its entries, as gunicorn's `SafeAtoms` is."""
    kind = type(value)
    return (
        issubclass(kind, dict)
        and not issubclass(kind, OrderedDict | defaultdict)
        and not getattr(value, "__dict__", None)
        and not getattr(kind, "__slots__", None)
    )

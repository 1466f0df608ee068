"""Signs are the tests by which a table tells one kind of object from another.

Each takes a member's value in an outline, where an object is a tuple of pairs, or else `MISSING`.
"""

from collections.abc import Callable

Sign = Callable[[object], bool]
MISSING = object()


def is_present(value: object) -> bool:
    return value is not MISSING


def is_set(value: object) -> bool:
    return value is not MISSING and value is not None


def is_unset(value: object) -> bool:
    return value is MISSING or value is None


def is_empty(value: object) -> bool:
    return value is MISSING or not value


def is_false(value: object) -> bool:
    return value is False


def is_text(value: object) -> bool:
    return type(value) is str


def is_list(value: object) -> bool:
    return type(value) is list


def is_object(value: object) -> bool:
    return type(value) is tuple


def is_one_of(*words: str) -> Sign:
    """Return a sign for a telling string."""
    return lambda value: value in words


def has(key: str, sign: Sign) -> Sign:
    """Return a sign for an object that has such a member."""
    return lambda value: type(value) is tuple and sign(dict(value).get(key, MISSING))


def lists(sign: Sign) -> Sign:
    """Return a sign for an array that has such an item."""
    return lambda value: type(value) is list and any(map(sign, value))

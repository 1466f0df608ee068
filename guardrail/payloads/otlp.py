"""See through OTLP JSON, which wraps every value and lists attributes as key-value pairs."""

from collections.abc import Iterator
from typing import Any

WRAPPERS = frozenset(
    {
        "stringValue",
        "intValue",
        "boolValue",
        "doubleValue",
        "bytesValue",
        "arrayValue",
        "kvlistValue",
    }
)


def is_wrapper(value: Any) -> bool:
    return type(value) is tuple and len(value) == 1 and value[0][0] in WRAPPERS


def attribute_names(items: list[Any]) -> list[str] | None:
    """The names in a list of attributes, or None if `items` is some other list."""
    names = []
    for item in items:
        if type(item) is not tuple or len(item) != 2 or item[0][0] not in ("key", "value"):
            return None
        members = dict(item)
        name, value = members.get("key"), members.get("value")
        if type(name) is not str or not (is_wrapper(value) or value == ()):
            return None
        names.append(name)
    return names


def attributes(items: list[Any]) -> Iterator[tuple[str, object]]:
    """The attributes as the members of an object, with strings and arrays unwrapped one level."""
    for item in items:
        members = dict(item)
        wrapper, inner = members["value"][0] if members["value"] else ("", None)
        yield members["key"], [] if wrapper == "arrayValue" else inner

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


def attribute(item: Any) -> tuple[str, Any] | None:
    """The name and the wrapped value of an attribute; None if `item` is something else."""
    if type(item) is not tuple or len(item) != 2 or item[0][0] not in ("key", "value"):
        return None
    members = dict(item)
    name, value = members.get("key"), members.get("value")
    return (name, value) if type(name) is str and is_wrapper(value) else None


def members(items: list[Any]) -> Iterator[tuple[str, object]]:
    """The attributes in a list as the members of an object, unwrapped one level."""
    for name, ((wrapper, inner),) in filter(None, map(attribute, items)):
        yield name, [] if wrapper == "arrayValue" else inner

"""A list that may also be written as one string with commas, as suits an environment variable."""

from typing import Any


def split_at_commas(value: Any) -> Any:
    return [each.strip() for each in value.split(",")] if isinstance(value, str) else value

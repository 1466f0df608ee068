"""A model's signed thinking. Its provider refuses a request in which one character has changed."""

from collections.abc import Iterator
from typing import Any

from guardrail.api.models import Object

_THINKING = ("thinking", "redacted_thinking")
_LISTS_OF_THINKING = ("thinking_blocks", "reasoning_items", "reasoning_details")
_SEALS = ("signature", "encrypted_content", "data")


def restore_signed(rows: list[Object], masked_rows: list[Object]) -> list[str]:
    """Put the signed blocks of `rows` back into `masked_rows`. Returns their paths."""
    paths: list[str] = []
    for number, (row, masked) in enumerate(zip(rows, masked_rows, strict=True)):
        if row.get("role") != "assistant" or row == masked:
            continue
        paths += _restore(row, masked, f"messages[{number}]")
        if isinstance(more := row.get(key := "provider_specific_fields"), dict):
            paths += _restore(more, masked[key], f"messages[{number}].{key}")
    return paths


def _restore(holder: Object, masked: Object, path: str) -> Iterator[str]:
    for key in ("content", *_LISTS_OF_THINKING):
        blocks = holder.get(key)
        for index, block in enumerate(blocks if isinstance(blocks, list) else ()):
            if _is_signed(block) and (key != "content" or block.get("type") in _THINKING):
                masked[key][index] = block
                yield f"{path}.{key}[{index}]"


def _is_signed(block: Any) -> bool:
    return isinstance(block, dict) and any(map(block.get, _SEALS))

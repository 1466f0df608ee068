"""Finders for what the inline rules pass on purpose, because masking it would often be wrong."""

from collections.abc import Iterator


def find(text: str, label: str) -> Iterator[tuple[str, str]]:
    yield from ()

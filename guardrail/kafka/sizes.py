"""Say how large records are, and how much they count towards the size of a batch."""

from __future__ import annotations

from collections.abc import Sequence

import cython

from guardrail.kafka.records import Message, Record
from guardrail.kernel.types import Int

# What a header and a record cost in memory and time whatever their length, in bytes of text.
_HEADER_OVERHEAD = cython.declare(Int, 64)
_RECORD_OVERHEAD = cython.declare(Int, 300)


@cython.ccall
def size_of(record: Record | Message) -> Int:
    """Return the bytes of a record's value, key and headers, and what each header adds to them."""
    size: Int = len(record.value or b"") + len(record.key or b"")
    for name, value in record.headers:
        size += len(name) + len(value or b"") + _HEADER_OVERHEAD
    return size


def weight(records: Sequence[Record]) -> int:
    """Return what `records` count towards the size of a batch."""
    total: Int = 0
    for record in records:
        total += size_of(record) + _RECORD_OVERHEAD
    return total


def slices(records: list[Record], most: Int, large: Int) -> list[tuple[list[Record], int]]:
    """Cut after `most` bytes, and after a record of more than `large`. Each run has its size."""
    runs = []
    start: Int = 0
    size: Int = 0
    for index in range(len(records)):
        size += (own := size_of(records[index]))
        if size >= most or own > large or index + 1 == len(records):
            runs.append((records[start : index + 1], size))
            start, size = index + 1, 0
    return runs

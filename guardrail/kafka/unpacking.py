"""Turn the entries of a fetched batch into records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import cython

from guardrail.kafka.records import Record

# A NamedTuple's own constructor takes twice as long.
_new = cython.declare(object, tuple.__new__)


def records_of(entries: Iterable[Any], topic: str, partition: int, first: int) -> Iterator[Record]:
    """Yield the records from offset `first` on."""
    for each in entries:
        if (offset := each.offset) >= first:
            # The oldest format has no timestamps.
            time = -1 if (time := each.timestamp) is None else time
            yield _new(Record, (topic, partition, offset, time, each.key, each.value, each.headers))

"""Turn fetched batches into records, at a third of what aiokafka's own way costs."""

import weakref
from collections.abc import Iterator
from typing import Any

from aiokafka import errors
from aiokafka.consumer import fetcher
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from guardrail.stream.records import SourceRecord


class _CommittedRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    next_fetch_offset: int

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # In a cycle with its generator, a response that is dropped half read would wait for the
        # garbage collector, which a worker seldom runs.
        weak: Any = weakref.proxy(self)
        self._records_iterator = _CommittedRecords._unpack_records(weak)

    def __iter__(self) -> Any:
        return self._records_iterator

    def _unpack_records(self) -> Iterator[SourceRecord]:
        topic, partition = self._tp
        new = tuple.__new__
        while self._records.has_next():
            batch = self._records.next_batch()
            if not batch.validate_crc():
                raise errors.CorruptRecordException
            if self._is_wanted(batch):
                first = self.next_fetch_offset
                for each in batch:
                    if (offset := each.offset) >= first:
                        self.next_fetch_offset = offset + 1
                        # The oldest format has no timestamps.
                        time = -1 if (time := each.timestamp) is None else time
                        fields = topic, partition, offset, time, each.key, each.value, each.headers
                        yield new(SourceRecord, fields)
            self.next_fetch_offset = max(self.next_fetch_offset, batch.next_offset)

    def _is_wanted(self, batch: Any) -> bool:
        if batch.producer_id is None:
            return True
        self._consume_aborted_up_to(batch.base_offset)
        if batch.is_control_batch:
            # Compaction may leave a marker's batch empty, on which aiokafka raises for ever.
            if any(ControlRecord.parse(marker.key) == ABORT_MARKER for marker in batch):
                self._aborted_producers.discard(batch.producer_id)
            return False
        return not (batch.is_transactional and batch.producer_id in self._aborted_producers)


def unpack_quickly() -> None:
    """Applies to every consumer in this process, none of which may use a deserializer."""
    fetcher.PartitionRecords = _CommittedRecords

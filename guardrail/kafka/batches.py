"""Read the records of one fetched batch in bounded memory.

An ordinary batch goes to aiokafka's compiled reader. A batch that is large once decompressed, or
that has a header name which is not UTF-8, is read here, a record at a time.
"""

import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatch

from guardrail.kafka.decompressing import BlockTooLargeError, decompressed
from guardrail.kafka.records import Header

ORDINARY_BYTES = 2 * 1024 * 1024

# The base offset, attributes, last offset delta, first and last timestamps, and count of records.
_HEADER = struct.Struct(">q13xhiqq14xi")
_MAGIC_AT, _CODEC_AT = 16, 22
_CODEC, _BROKERS_TIME = 0b111, 0b1000
# Each takes a hundred bytes of memory, and two of a batch.
_MOST_HEADERS = 100_000
_SKIPPED_AT_A_TIME = 1024 * 1024


class Entry(NamedTuple):
    """A record that was read here."""

    offset: int
    timestamp: int
    key: bytes | None = None
    value: bytes | None = None
    # None if the record was too large to read.
    headers: list[Header] | None = None
    size: int = 0


def split(response: bytes) -> Iterator[bytes]:
    """Yield the whole batches in a fetch response, whose last one may be cut short."""
    start = 0
    while (end := start + 12 + int.from_bytes(response[start + 8 : start + 12])) <= len(response):
        yield response[start:end]
        start = end


def ordinary(data: bytes, batch: Any) -> tuple[Any, int] | None:
    """Return `batch` ready for the compiled reader, and its plain size; None if it is too large."""
    if data[_MAGIC_AT] < 2:
        # No broker has written these formats since 2017, so they get no care of their own.
        return batch, len(data)
    if not (codec := data[_CODEC_AT] & _CODEC):
        return (batch, len(data)) if len(data) <= ORDINARY_BYTES else None
    try:
        records = decompressed(data, _HEADER.size, codec).read(ORDINARY_BYTES)
    except BlockTooLargeError:
        return None
    if len(records) == ORDINARY_BYTES:
        return None
    plain = bytearray(data[: _HEADER.size])
    plain[_CODEC_AT] &= ~_CODEC
    plain += records
    return DefaultRecordBatch(plain), len(plain)


def one_by_one(data: bytes, first: int, largest: int) -> Iterator[Entry]:
    """Yield the records from offset `first` on. A compressed one past `largest` bytes is empty."""
    base, attributes, last, first_time, last_time, count = _HEADER.unpack_from(data)
    stream = decompressed(data, _HEADER.size, attributes & _CODEC)
    done = base
    try:
        for _ in range(count):
            size = _varint(stream)
            end = stream.tell() + size
            stream.read(1)
            time, offset = first_time + _varint(stream), base + _varint(stream)
            entry = Entry(offset, last_time if attributes & _BROKERS_TIME else time, size=size)
            if offset >= first and size <= max(largest, len(data)):
                entry = _filled(entry, stream)
            while (rest := end - stream.tell()) > 0:
                _read(stream, min(rest, _SKIPPED_AT_A_TIME))
            if offset >= first:
                yield entry
            done = offset + 1
    except BlockTooLargeError:
        for unread in range(max(done, first), base + last + 1):
            yield Entry(unread, last_time, size=largest)


def _filled(entry: Entry, stream: IO[bytes]) -> Entry:
    key, value = _field(stream), _field(stream)
    if (count := _varint(stream)) > _MOST_HEADERS:
        return entry
    headers = [
        ((_field(stream) or b"").decode(errors="replace"), _field(stream)) for _ in range(count)
    ]
    return entry._replace(key=key, value=value, headers=headers)


def _field(stream: IO[bytes]) -> bytes | None:
    return None if (size := _varint(stream)) < 0 else _read(stream, size)


def _varint(stream: IO[bytes]) -> int:
    number = shift = 0
    while (byte := _read(stream, 1)[0]) > 0x7F:
        number |= (byte & 0x7F) << shift
        shift += 7
    number |= byte << shift
    return (number >> 1) ^ -(number & 1)


def _read(stream: IO[bytes], size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise CorruptRecordException
    return data

"""Read a batch's records as a stream, since a few compressed kilobytes can hold gigabytes."""

import gzip
import io
from collections.abc import Iterator
from typing import IO, Any

import cramjam
import lz4.frame
import zstandard
from aiokafka.errors import UnsupportedCodecError

_NONE, _GZIP, _SNAPPY, _LZ4, _ZSTD = range(5)
# Java's producer frames Snappy in small blocks. librdkafka writes one block.
_FRAMED_SNAPPY, _FRAME_HEADER_BYTES = b"\x82SNAPPY\0", 16
_LARGEST_SNAPPY_BLOCK = 128 * 1024 * 1024


class BlockTooLargeError(Exception):
    """A block can only be decompressed whole, and would take too much memory."""


def decompressed(data: bytes, start: int, codec: int) -> IO[bytes]:
    """Return a stream of what `data[start:]` holds. Reading it may raise `BlockTooLargeError`."""
    # A slice would copy what may be a hundred megabytes.
    stream: Any = io.BytesIO(data)
    stream.seek(start)
    if codec == _GZIP:
        stream = gzip.GzipFile(fileobj=stream)
    elif codec == _SNAPPY:
        stream = io.BufferedReader(_SnappyReader(data[start:]))
    elif codec == _LZ4:
        stream = lz4.frame.LZ4FrameFile(stream)
    elif codec == _ZSTD:
        reader: Any = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
        stream = io.BufferedReader(reader)
    elif codec != _NONE:
        raise UnsupportedCodecError
    return stream  # type: ignore[no-any-return]


class _SnappyReader(io.RawIOBase):
    def __init__(self, data: bytes) -> None:
        self._blocks = _snappy_blocks(data)
        self._rest = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        while not self._rest and (block := next(self._blocks, None)):
            if cramjam.snappy.decompress_raw_len(block) > _LARGEST_SNAPPY_BLOCK:
                raise BlockTooLargeError
            self._rest = memoryview(cramjam.snappy.decompress_raw(block))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        self._position += size
        return size


def _snappy_blocks(data: bytes) -> Iterator[bytes]:
    if not data.startswith(_FRAMED_SNAPPY):
        yield data
        return
    end = _FRAME_HEADER_BYTES
    while end < len(data):
        start = end + 4
        end = start + int.from_bytes(data[end:start])
        yield data[start:end]

"""Read a file or standard input as lines, as they arrive, and write results to standard output."""

import codecs
import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from typing import cast

from guardrail.cli.options import InputError

_CHUNK_BYTES = 256 * 1024
_GZIP = b"\x1f\x8b"
# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)")


class Lines:
    """Batches of whole lines, each with its line ending. A byte-order mark stays in the text."""

    def __init__(self, name: str, stream: BufferedReader, longest: int) -> None:
        self.name = name
        self._stream = stream
        self._longest = longest
        self.encoding = _encoding(stream.peek(4)[:4])
        # Either way, what can't be decoded is written back as it came.
        self.errors = "surrogateescape" if self.encoding == "utf-8" else "surrogatepass"

    def __iter__(self) -> Iterator[list[str]]:
        decoder = codecs.getincrementaldecoder(self.encoding)(self.errors)
        unfinished: list[str] = []
        count = 0
        while True:
            try:
                chunk = self._stream.read1(_CHUNK_BYTES)
                text = decoder.decode(chunk, final=not chunk)
            except (OSError, EOFError, zlib.error, UnicodeError):
                raise InputError(f"{self.name}: damaged or cut short after line {count}") from None
            # A final CR may be half of a CRLF, so it waits for the next chunk.
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
            if end:
                lines = _LINE.findall("".join([*unfinished, text[:end]]))
                unfinished.clear()
                count += len(lines)
                yield lines
            unfinished.append(text[end:])
            if not chunk:
                break
            if sum(map(len, unfinished)) > self._longest:
                raise InputError(
                    f"{self.name}, line {count + 1}: longer than {self._longest:,} characters;"
                    " raise the policy's limits"
                )
        if last := "".join(unfinished):
            yield [last]


@contextmanager
def open_lines(file: str, longest: int) -> Iterator[Lines]:
    name = "standard input" if file == "-" else file
    with ExitStack() as stack:
        try:
            stream = cast(BufferedReader, sys.stdin.buffer)
            if file != "-":
                stream = stack.enter_context(open(file, "rb"))
            if stream.peek(2).startswith(_GZIP):
                stream = cast(BufferedReader, stack.enter_context(gzip.open(stream)))
            lines = Lines(name, stream, longest)
        except (OSError, EOFError, zlib.error) as error:
            why = getattr(error, "strerror", None) or "damaged gzip data"
            raise InputError(f"{name}: {why}") from None
        yield lines


def write(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python would flush again on exit, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise SystemExit(0) from None
        raise InputError(f"standard output: {error.strerror}") from None


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in head]
    if zeros == [False, True] * 2:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False] * 2 else "utf-8"

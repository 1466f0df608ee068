"""Read a file or standard input as text, as it arrives, and write results to standard output."""

import codecs
import gzip
import os
import re
import select
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from typing import cast

from guardrail.cli.options import InputError

_CHUNK_BYTES = 128 * 1024
_BIG_FILE_BYTES = 4 * 1024 * 1024
_IDLE_SECONDS = 0.2
_GZIP = b"\x1f\x8b"
# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_STRAY = re.compile("[\udc80-\udcff]+")
# A byte that is not UTF-8 is taken for Windows-1252, as spreadsheets write it.
_STRAY_BYTES = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)
}


class TextFile:
    """A byte-order mark stays in the text, and what can't be decoded is written back as it came."""

    def __init__(self, name: str, stream: BufferedReader, on_read: Callable[[], object]) -> None:
        self.name = name
        self._stream = stream
        self._on_read = on_read
        self.encoding = _encoding(stream.peek(4)[:4])
        self.errors = "surrogateescape" if self.encoding == "utf-8" else "surrogatepass"

    def chunks(self, longest: int = _CHUNK_BYTES) -> Iterator[str]:
        """Runs of whole lines; only a line of more than `longest` characters is cut."""
        decoder = codecs.getincrementaldecoder(self.encoding)(self.errors)
        unfinished: list[str] = []
        size = offset = 0
        while True:
            try:
                data = self._stream.read1(_CHUNK_BYTES)
                text = decoder.decode(data, final=not data)
            except (OSError, EOFError, zlib.error, UnicodeError):
                if size:
                    yield "".join(unfinished)
                raise InputError(f"{self.name}: damaged or cut short after byte {offset}") from None
            offset += len(data)
            self._on_read()
            # A final CR may be half of a CRLF, so it waits for the next chunk.
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
            if not data or (not end and size + len(text) > longest):
                end = len(text)
            if end or (size and not data):
                yield "".join([*unfinished, text[:end]])
                unfinished, size = [], 0
            unfinished.append(text[end:])
            size += len(text) - end
            if not data:
                return

    def lines(self, longest: int) -> Iterator[list[str]]:
        count = 0
        for chunk in self.chunks(longest):
            if len(chunk) > longest and chunk[-1] not in "\r\n":
                raise InputError(
                    f"{self.name}, line {count + 1}: longer than {longest:,} characters;"
                    " raise the policy's limits"
                )
            lines = _LINE.findall(chunk)
            count += len(lines)
            yield lines

    def is_idle(self) -> bool:
        """Whether the writer has paused, as `tail -f` does."""
        try:
            return not select.select([self._stream], [], [], _IDLE_SECONDS)[0]
        except (OSError, ValueError):
            # Windows can't wait on a pipe.
            return not self._stream.seekable()


@contextmanager
def open_text(file: str) -> Iterator[TextFile]:
    name = "standard input" if file == "-" else file
    with ExitStack() as stack:
        try:
            raw = cast(BufferedReader, sys.stdin.buffer)
            if file != "-":
                raw = stack.enter_context(open(file, "rb"))
            stream = raw
            if raw.peek(2).startswith(_GZIP):
                stream = cast(BufferedReader, stack.enter_context(gzip.open(raw)))
            source = TextFile(name, stream, _progress(raw, stack))
        except (OSError, EOFError, zlib.error) as error:
            why = getattr(error, "strerror", None) or "damaged gzip data"
            raise InputError(f"{name}: {why}") from None
        yield source


def mended(text: str) -> str:
    """`text` for reading, not for writing back: its undecoded bytes become characters."""
    return text if text.isascii() else _STRAY.sub(lambda run: run[0].translate(_STRAY_BYTES), text)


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


def _progress(raw: BufferedReader, stack: ExitStack) -> Callable[[], object]:
    size = os.fstat(raw.fileno()).st_size
    if size < _BIG_FILE_BYTES or not sys.stderr.isatty() or sys.stdout.isatty():
        return lambda: None
    from tqdm import tqdm

    bar = stack.enter_context(tqdm(total=size, unit="B", unit_scale=True, leave=False))
    return lambda: bar.update(raw.tell() - bar.n)


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in head]
    if zeros == [False, True] * 2:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False] * 2 else "utf-8"

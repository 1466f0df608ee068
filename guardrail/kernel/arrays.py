"""Arrays that grow without the GIL, but for the moments in which they double.

`arrays.pxd` declares them to the other kernels, which read `items` directly.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable

import cython

from guardrail.kernel.types import AnyText, Int

_ZERO = array("q", [0])


class Ints:
    """The first `size` of its `items` are in use."""

    def __init__(self, room: Int = 64) -> None:
        self.items = self._store = _ZERO * max(room, 1)
        self.size = 0

    @staticmethod
    def of(values: Iterable[int]) -> Ints:
        some = Ints()
        for value in values:
            some.append(value)
        return some

    def reserve(self, size: Int) -> cython.int:
        """Make room for `size` items in all. Those that were never written are 0."""
        if size > len(self.items):
            with cython.gil:
                more = max(size - len(self.items), len(self.items))
                self.items = self._store = self._store + _ZERO * more
        return 0

    def append(self, value: Int) -> cython.int:
        if self.size == len(self.items):
            self.reserve(self.size + 1)
        self.items[self.size] = value
        self.size += 1
        return 0

    def at(self, index: Int) -> int:
        """Return one item, for code that is not compiled."""
        return self.items[index]

    def tolist(self) -> list[int]:
        return [self.items[index] for index in range(self.size)]

    def part(self, start: Int, end: Int) -> array[int]:
        """Return a copy of a range of the items."""
        return self._store[start:end]


class Buffer:
    """The first `size` of its `items` are in use. Text is UTF-8, and may hold surrogates."""

    def __init__(self, room: Int = 256) -> None:
        self.items = self.store = bytearray(max(room, 1))
        self.size = 0

    @staticmethod
    def marking(marked: Iterable[int]) -> Buffer:
        """Return a table for `find`, with an entry for each of the `marked` bytes."""
        table = Buffer(256)
        for byte in marked:
            table.items[byte] = 1
        return table

    def reserve(self, size: Int) -> cython.int:
        """Make room for `size` bytes in all."""
        if size > len(self.items):
            with cython.gil:
                store = bytearray(max(size, len(self.items) * 3 // 2))
                store[: self.size] = memoryview(self.store)[: self.size]
                self.items = self.store = store
        return 0

    def append(self, byte: Int) -> cython.int:
        if self.size == len(self.items):
            self.reserve(self.size + 1)
        self.items[self.size] = byte
        self.size += 1
        return 0

    def append_character(self, code: Int) -> cython.int:
        if code < 0x80:
            return self.append(code)
        following: Int = 1 if code < 0x800 else 2 if code < 0x10000 else 3
        self.append((0xFF80 >> following | code >> 6 * following) & 0xFF)
        while following:
            following -= 1
            self.append(0x80 | code >> 6 * following & 0x3F)
        return 0

    def copy(self, source: Buffer, start: Int, end: Int) -> cython.int:
        """Append a range of `source`, which may be this buffer."""
        size: Int = self.size + end - start
        if size > len(self.items):
            self.reserve(size)
        if not 0 <= start <= end <= source.size <= len(source.items):
            raise IndexError
        if not cython.compiled:
            self.store[self.size : size] = source.store[start:end]
        elif start < end:
            # Slices would take longer to make than most ranges take to copy.
            target = cython.address(self.items[self.size])
            memcpy(target, cython.address(source.items[start]), end - start)  # type: ignore[name-defined]  # noqa: F821
        self.size = size
        return 0

    @cython.boundscheck(False)
    def find(self, sought: Buffer, at: Int, end: Int) -> Int:
        """Return where the first byte of a range is that has an entry in `sought`, or `end`."""
        # One check here stands for those of the loops, which it makes four times as fast.
        if not (0 <= at <= end <= self.size <= len(self.items) and len(sought.items) >= 256):
            raise IndexError
        while at + 8 <= end:
            found: Int = 0
            for offset in range(8):
                found |= sought.items[self.items[at + offset]]
            if found:
                break
            at += 8
        while at < end and not sought.items[self.items[at]]:
            at += 1
        return at

    @cython.boundscheck(False)
    def characters(self, start: Int, end: Int) -> Int:
        """Return how many characters begin in a range."""
        if start < 0 or end > len(self.items):
            raise IndexError
        count: Int = 0
        for at in range(start, end):
            count += self.items[at] & 0xC0 != 0x80
        return count

    def character_at(self, at: Int) -> Int:
        """Return the code point that begins at an offset."""
        code: Int = self.items[at]
        if code >= 0x80:
            end: Int = self.after_character(at)
            code &= 0x7F >> (end - at)
            for following in range(at + 1, end):
                code = code << 6 | self.items[following] & 0x3F
        return code

    def after_character(self, at: Int) -> Int:
        """Return the end of the character that begins at an offset."""
        lead: Int = self.items[at]
        return at + (1 if lead < 0xC0 else 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4)

    def hexadecimal(self, start: Int, end: Int, limit: Int) -> Int:
        """Return the number that a range spells; -1 if it spells none, or ends past `limit`."""
        if end > limit:
            return -1
        number: Int = 0
        for at in range(start, end):
            byte = self.items[at]
            if ord("0") <= byte <= ord("9"):
                number = number * 16 + byte - ord("0")
            elif ord("a") <= byte | 32 <= ord("f"):
                number = number * 16 + (byte | 32) - ord("a") + 10
            else:
                return -1
        return number

    def extend(self, data: bytes) -> cython.int:
        size: Int = self.size + len(data)
        if size > len(self.items):
            self.reserve(size)
        if not cython.compiled:
            self.store[self.size : size] = data
        elif data:
            source = cython.cast(cython.p_char, data)
            memcpy(cython.address(self.items[self.size]), source, len(data))  # type: ignore[name-defined]  # noqa: F821
        self.size = size
        return 0

    def encoded(self, start: Int, end: Int) -> bytes:
        if cython.compiled and 0 <= start <= end <= len(self.store):
            # This makes no array on the way.
            return cython.cast(cython.p_char, self.store)[start:end]
        return bytes(self.store[start:end])

    def text(self, start: Int, end: Int) -> str:
        return self.store[start:end].decode("utf-8", "surrogatepass")


class Texts:
    """These are numbered ranges of one buffer. It is what the kernels pass to each other."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer, self.starts, self.ends = buffer, Ints(), Ints()

    @staticmethod
    def of(some: Iterable[str]) -> Texts:
        texts = Texts(Buffer())
        for text in some:
            texts.add_text(text)
        return texts

    def add(self, start: Int, end: Int) -> cython.int:
        self.starts.append(start)
        return self.ends.append(end)

    def add_text(self, text: AnyText) -> cython.int:
        start: Int = self.buffer.size
        self.buffer.extend(text.encode("utf-8", "surrogatepass"))
        return self.add(start, self.buffer.size)

    def replace(self, number: Int, text: AnyText) -> None:
        self.starts.items[number] = self.buffer.size
        self.buffer.extend(text.encode("utf-8", "surrogatepass"))
        self.ends.items[number] = self.buffer.size

    def text(self, number: Int) -> str:
        return self.buffer.text(self.starts.items[number], self.ends.items[number])

"""Read JSON in one pass, into the spans of its strings and numbers and an outline of the rest.

It accepts what Python's `json` does when that is not strict, several objects in a row, and JSON
inside strings. An outline is JSON again: a list of `[holder, first text, value, ...]`, for the
payload and then for each string that holds JSON. In its values every number is 0, and every string
that says nothing of the layout is `BLANK` or empty. So most records of a topic share an outline.
"""

import cython

from guardrail.kernel.arrays import Buffer, Ints, Texts
from guardrail.kernel.types import Flag, Int
from guardrail.payloads.layouts import scopes

BLANK = "_"
# These stand in place of an outline.
NOT_JSON, TOO_DEEP = b"", b"!"

# Not -1, which a compiled method returns when it has raised.
_INVALID = cython.declare(Int, -2)
_DEEPEST = cython.declare(Int, 1000)
# JSON inside strings is read once for each layer. All layers together may be this many times as
# long as the payload, and this much more.
_MOST_REREADING = cython.declare(Int, 4)
_FREE_REREADING = cython.declare(Int, 256 * 1024)
# From here on a string counts by its memory, which one emoji makes four times as large.
_HUGE_STRING = cython.declare(Int, 2 * 1024 * 1024)
_LONGEST_WORD = cython.declare(Int, 64)

_MARKS = cython.declare(Buffer, Buffer.marking(b'"\\'))
_CONSTANTS = cython.declare(
    Texts, Texts.of(["true", "false", "null", "NaN", "Infinity", "-Infinity"])
)
_TELLING_KEYS = cython.declare(Texts, Texts.of(scopes.TELLING_KEYS))
_TELLING_ENDING = cython.declare(Texts, Texts.of([scopes.TELLING_ENDING]))
_ENDING_SIZE = cython.declare(Int, len(scopes.TELLING_ENDING))
_TELLING_WORDS = cython.declare(Texts, Texts.of(scopes.TELLING_WORDS))
_CUT_ATTRIBUTES = cython.declare(Texts, Texts.of(scopes.CUT_ATTRIBUTES))
_NO_VALUE = cython.declare(Texts, Texts.of([":null"]))
_WRAPPED_STRING = cython.declare(Texts, Texts.of(["stringValue"]))
_BYTE_ORDER_MARK = cython.declare(Texts, Texts.of(["\ufeff"]))


@cython.final
@cython.cclass
class JsonReader:
    """It reads all of `sources` when it is made, and adds the decoded strings to their buffer.

    A source that is not JSON, or whose entry in `as_text` is set, is one text.
    """

    sources = cython.declare(Texts, visibility="readonly")
    # The strings and numbers of all sources, keys included, and where each is spelt.
    texts = cython.declare(Texts, visibility="readonly")
    tokens = cython.declare(Texts, visibility="readonly")
    # The number of each source's first text, and then the number of texts.
    firsts = cython.declare(Ints, visibility="readonly")
    _outlines: Texts
    _data: Buffer
    _outline: Buffer
    _open: Buffer
    # The numbers of the strings that begin as JSON would.
    _holders: Ints
    _is_too_deep: Flag

    def __init__(self, sources: Texts, as_text: Ints) -> None:
        self.sources, self._data = sources, sources.buffer
        self.texts, self.tokens = Texts(self._data), Texts(self._data)
        self._outline, self._open = Buffer(), Buffer()
        self._outlines, self.firsts, self._holders = Texts(self._outline), Ints(), Ints()
        with cython.nogil:
            for number in range(sources.starts.size):
                start, end = sources.starts.items[number], sources.ends.items[number]
                self._source(start, end, as_text.items[number] != 0)
            self.firsts.append(self.texts.starts.size)

    def outline(self, number: Int) -> bytes:
        start, end = self._outlines.starts.items[number], self._outlines.ends.items[number]
        return self._outline.encoded(start, end)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _source(self, start: Int, end: Int, as_text: Flag) -> cython.int:
        first, opening = self.texts.starts.size, self._outline.size
        self.firsts.append(first)
        self._holders.size, self._is_too_deep = 0, False
        if not as_text and self._part(start, end, first, 0):
            self._inner_parts(first, _MOST_REREADING * (end - start) + _FREE_REREADING)
            self._outline.items[opening] = ord("[")
            self._outline.append(ord("]"))
        elif not self._is_too_deep:
            self.texts.add(start, end)
            self.tokens.add(start, end)
        if self._is_too_deep:
            self._forget(first, opening)
            self._outline.append(ord("!"))
        return self._outlines.add(opening, self._outline.size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _inner_parts(self, first: Int, room: Int) -> cython.int:
        done: Int = 0
        while done < self._holders.size and not self._is_too_deep:
            holder = self._holders.items[done]
            done += 1
            start, end = self.texts.starts.items[holder], self.texts.ends.items[holder]
            if self._part(start, end, first, holder - first) or self._cut_part(holder, first):
                room -= self._memory(start, end)
                self._is_too_deep = room < 0
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _cut_part(self, holder: Int, first: Int) -> Flag:
        """Read an attribute whose JSON was cut short, from a copy that is given an ending."""
        name = holder - 1
        if name - 2 >= first and self._is_text(_WRAPPED_STRING, name):
            name -= 2
        if name < first or self._is_too_deep or not self._is_text(_CUT_ATTRIBUTES, name):
            return False
        copy = self._data.size
        start, end = self.texts.starts.items[holder], self.texts.ends.items[holder]
        size = self._copy_with_ending(start, end)
        if self._open.size and self._part(copy, self._data.size, first, holder - first):
            self.texts.starts.items[holder], self.texts.ends.items[holder] = copy, copy + size
            return True
        self._data.size = copy
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _copy_with_ending(self, start: Int, end: Int) -> Int:
        """Copy a range, close what is open in it, and return the size of the copy without that.

        A last comma or half of an escape is left out. `_open` keeps what was open.
        """
        self._open.size = 0
        at, last = start, start
        is_key: Flag = False
        in_string: Flag = False
        while at < end:
            byte = self._data.items[at]
            if in_string and byte == ord("\\"):
                after = at + (6 if self._byte(at + 1, end) == ord("u") else 2)
                if after > end:
                    break
                at = after
                continue
            if byte == ord('"'):
                if not in_string:
                    opener = self._open.items[self._open.size - 1] if self._open.size else 0
                    is_key = opener == ord("{") and self._data.items[last] != ord(":")
                in_string, last = not in_string, at
            elif not in_string and byte not in b" \t\r\n":
                last = at
                if byte in b"[{":
                    self._open.append(byte)
                elif byte in b"]}" and self._open.size:
                    self._open.size -= 1
            at += 1
        byte = self._data.items[last]
        end = last if byte == ord(",") else at
        self._data.copy(self._data, start, end)
        if in_string:
            self._data.append(ord('"'))
        if byte == ord(":") or (byte == ord('"') and is_key):
            self._data.copy(_NO_VALUE.buffer, byte == ord(":"), _NO_VALUE.ends.items[0])
        for depth in range(self._open.size):
            self._data.append(self._open.items[self._open.size - 1 - depth] + 2)
        return end - start

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _part(self, start: Int, end: Int, first: Int, holder: Int) -> Flag:
        """Read a range if it is objects, an array or a string, and otherwise leave no trace."""
        start, end = self._past_padding(start, end), self._before_padding(start, end)
        if end - start < 2:
            return False
        opener, closer = self._data.items[start], self._data.items[end - 1]
        if not (closer == opener + 2 if opener in b"[{" else opener == closer == ord('"')):
            return False
        count, opening, holders = self.texts.starts.size, self._outline.size, self._holders.size
        self._outline.append(ord(","))
        self._outline.append(ord("["))
        self._append_number(holder)
        self._outline.append(ord(","))
        self._append_number(count - first)
        while True:
            self._outline.append(ord(","))
            start = self._value(start, end)
            if start == end:
                self._outline.append(ord("]"))
                return True
            # Producers sometimes pack several JSON lines into one record.
            if start != _INVALID:
                start = self._past_space(start, end)
            if start == _INVALID or self._byte(start, end) != ord("{"):
                self._forget(count, opening)
                self._holders.size = holders
                return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _value(self, at: Int, end: Int) -> Int:
        """Read the value at `at`, and return its end."""
        self._open.size = 0
        # The number of the key that the next value belongs to.
        key: Int = _INVALID
        while True:
            byte = self._byte(at, end)
            is_empty: Flag = True
            if byte == ord('"'):
                at = self._string_value(at, end, key)
            elif byte in (ord("["), ord("{")):
                self._open.append(byte)
                self._outline.append(byte)
                if self._open.size > _DEEPEST:
                    self._is_too_deep = True
                    return _INVALID
                at = self._past_space(at + 1, end)
                is_empty = self._byte(at, end) == byte + 2
            else:
                at = self._scalar(at, end)
            if is_empty and at != _INVALID:
                at = self._past_closers(at, end)
            if at == _INVALID or not self._open.size:
                return at
            key = _INVALID
            if self._open.items[self._open.size - 1] == ord("{"):
                key = self.texts.starts.size
                if (at := self._key(at, end)) == _INVALID:
                    return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _past_closers(self, at: Int, end: Int) -> Int:
        """Return where the next member begins, or the end of the outermost value."""
        while self._open.size:
            at = self._past_space(at, end)
            byte = self._byte(at, end)
            self._outline.append(byte)
            if byte == ord(","):
                return self._past_space(at + 1, end)
            if byte != self._open.items[self._open.size - 1] + 2:
                return _INVALID
            self._open.size -= 1
            at += 1
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _key(self, start: Int, end: Int) -> Int:
        """Read a key and its colon, and return where the value begins."""
        if self._byte(start, end) != ord('"') or (at := self._string(start, end)) == _INVALID:
            return _INVALID
        self._outline.copy(self._data, start, at)
        self._outline.append(ord(":"))
        at = self._past_space(at, end)
        return self._past_space(at + 1, end) if self._byte(at, end) == ord(":") else _INVALID

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _string_value(self, opening: Int, limit: Int, key: Int) -> Int:
        number = self.texts.starts.size
        if (after := self._string(opening, limit)) == _INVALID:
            return after
        start, end = self.texts.starts.items[number], self.texts.ends.items[number]
        if start == end or (key != _INVALID and self._tells(key, start, end)):
            self._outline.copy(self._data, opening, after)
        else:
            self._outline.append(ord('"'))
            self._outline.append(ord("_"))
            self._outline.append(ord('"'))
        # A quoted phrase is no JSON, unless it is JSON that was encoded twice.
        byte = self._byte(start + (self._byte(start, end) == ord('"')), end)
        if byte in (ord("["), ord("{")) or self._past_padding(start, end) > start:
            self._holders.append(number)
        return after

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _tells(self, key: Int, start: Int, end: Int) -> Flag:
        """Tell whether the string in a range may decide a layout, given the number of its key."""
        first, last = self.texts.starts.items[key], self.texts.ends.items[key]
        if self._is_one_of(_TELLING_KEYS, first, last) or self._is_one_of(
            _TELLING_WORDS, start, end
        ):
            return True
        ending = last - _ENDING_SIZE
        if ending > first and self._is_one_of(_TELLING_ENDING, ending, last):
            return True
        # In OTLP the name is in another object, so any one word may be a role or a type.
        if end - start > _LONGEST_WORD or not self._is_one_of(_WRAPPED_STRING, first, last):
            return False
        for at in range(start, end):
            byte = self._data.items[at]
            if not (ord("a") <= byte <= ord("z") or byte in b"_."):
                return False
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _string(self, opening: Int, end: Int) -> Int:
        """Add the string whose quote is at `opening`, and return the end of its token."""
        at = self._data.find(_MARKS, opening + 1, end)
        if self._byte(at, end) == ord('"'):
            self.texts.add(opening + 1, at)
        else:
            start, done = self._data.size, opening + 1
            while True:
                self._data.copy(self._data, done, at)
                if self._byte(at, end) == ord('"'):
                    break
                if (done := self._escape(at, end)) == _INVALID:
                    self._data.size = start
                    return _INVALID
                at = self._data.find(_MARKS, done, end)
            self.texts.add(start, self._data.size)
        self.tokens.add(opening, at + 1)
        return at + 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _escape(self, at: Int, end: Int) -> Int:
        """Append what the escape at `at` stands for, and return its end."""
        code = self._byte(at + 1, end)
        if code == ord("u"):
            code = self._data.hexadecimal(at + 2, at + 6, end)
            at += 4
            is_followed: Flag = self._byte(at + 2, end) == ord("\\") and self._byte(
                at + 3, end
            ) == ord("u")
            if is_followed and code >> 10 == 0xD800 >> 10:
                low = self._data.hexadecimal(at + 4, at + 8, end)
                if low >> 10 == 0xDC00 >> 10:
                    code, at = 0x10000 + (code & 0x3FF) * 0x400 + (low & 0x3FF), at + 6
        elif code not in (ord('"'), ord("\\"), ord("/")):
            code = _control(code)
        if code < 0:
            return _INVALID
        self._data.append_character(code)
        return at + 2

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _scalar(self, start: Int, end: Int) -> Int:
        at: Int = start + (self._byte(start, end) == ord("-"))
        if (last := self._past_digits(at, end)) == _INVALID:
            return self._constant(start, end)
        at = at + 1 if self._data.items[at] == ord("0") else last
        if self._byte(at, end) == ord("."):
            at = self._past_digits(at + 1, end)
        if at != _INVALID and self._byte(at, end) in (ord("e"), ord("E")):
            at = self._past_digits(at + 1 + (self._byte(at + 1, end) in (ord("+"), ord("-"))), end)
        if at != _INVALID:
            self.texts.add(start, at)
            self.tokens.add(start, at)
            self._outline.append(ord("0"))
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _constant(self, start: Int, end: Int) -> Int:
        at = start
        while self._byte(at, end) == ord("-") or ord("a") <= self._byte(at, end) | 32 <= ord("z"):
            at += 1
        self._outline.copy(self._data, start, at)
        return at if self._is_one_of(_CONSTANTS, start, at) else _INVALID

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _past_digits(self, start: Int, end: Int) -> Int:
        at = start
        while ord("0") <= self._byte(at, end) <= ord("9"):
            at += 1
        return at if at > start else _INVALID

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _past_space(self, at: Int, end: Int) -> Int:
        while at < end and self._data.items[at] in b" \t\r\n":
            at += 1
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _past_padding(self, at: Int, end: Int) -> Int:
        at = self._past_space(at, end)
        while at + 3 <= end and self._is_one_of(_BYTE_ORDER_MARK, at, at + 3):
            at = self._past_space(at + 3, end)
        return at

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _before_padding(self, start: Int, at: Int) -> Int:
        while True:
            if at > start and self._data.items[at - 1] in b" \t\r\n":
                at -= 1
            elif at - 3 >= start and self._is_one_of(_BYTE_ORDER_MARK, at - 3, at):
                at -= 3
            else:
                return at

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def _byte(self, at: Int, end: Int) -> Int:
        """Return the byte at `at`, and past the end one that JSON has no use for."""
        return self._data.items[at] if at < end else 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _is_one_of(self, words: Texts, start: Int, end: Int) -> Flag:
        for number in range(words.starts.size):
            other = words.starts.items[number]
            if words.ends.items[number] - other == end - start:
                at = start
                while at < end and self._data.items[at] == words.buffer.items[other + at - start]:
                    at += 1
                if at == end:
                    return True
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _is_text(self, words: Texts, number: Int) -> Flag:
        return self._is_one_of(
            words, self.texts.starts.items[number], self.texts.ends.items[number]
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _memory(self, start: Int, end: Int) -> Int:
        if end - start >= _HUGE_STRING:
            for at in range(start, end):
                if self._data.items[at] >= 0xF0:
                    return 4 * (end - start)
        return end - start

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _append_number(self, number: Int) -> cython.int:
        if number > 9:
            self._append_number(number // 10)
        return self._outline.append(ord("0") + number % 10)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _forget(self, count: Int, outline_size: Int) -> cython.int:
        self.texts.starts.size = self.texts.ends.size = count
        self.tokens.starts.size = self.tokens.ends.size = count
        self._outline.size = outline_size
        return 0


@cython.cfunc
@cython.nogil
def _control(letter: Int) -> Int:
    if letter == ord("n"):
        return ord("\n")
    if letter == ord("t"):
        return ord("\t")
    if letter == ord("r"):
        return ord("\r")
    return ord("\b") if letter == ord("b") else ord("\f") if letter == ord("f") else _INVALID

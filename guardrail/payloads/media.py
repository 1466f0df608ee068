"""Recognise images and files in base64, which can't be inspected and must not be edited.

Base64 that spells text is not media: the detectors decode it. And where nothing but its look says
that a run is a file, a detector that knows it for something else has the last word.
"""

import re
import string
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from guardrail.detectors.text.base64_runs import DIGIT, RUN, as_text
from guardrail.detectors.text.folding import Folded, respelt

Range = tuple[int, int]
_Finding = tuple[int, int, str]

# Shorter than any real file, and longer than a card number.
SHORTEST = 24
SHORTEST_UNKNOWN = 1024
_STRIDE = SHORTEST_UNKNOWN // 2
# How many digits of a long file are inspected. It is less than a line of wrapped base64.
HEAD = 59
# How much of a payload's files is inspected whole, and the longest such file.
WHOLE_FILES, _LONGEST_WHOLE = 65_536, 8192
# A byte that can be part of a file, as JSON spells one, becomes "a".
_AS_RUNS = bytes(
    ord("a" if chr(byte) in string.ascii_letters + string.digits + "+/=_-\\\r\n" else " ")
    for byte in range(256)
)
_CASES = string.ascii_uppercase.encode(), string.ascii_lowercase.encode()
# A number or words. Noise has such a run at a few in a billion of its places.
_READABLE = [
    (bytes(chr(byte) in characters for byte in range(256)), b"\1" * size)
    for characters, size in ((f"{string.digits}-", 11), (f"{string.ascii_lowercase}_-", 24))
]
# How PNG, JPEG, GIF, WebP or WAV, PDF, ZIP, gzip, zstd, xz, bzip2, 7z, Ogg and MP3 files begin.
_SIGNATURES = (
    "iVBORw0", "/9j/", "R0lGOD", "UklGR", "JVBERi", "UEsDB", "H4sI", "KLUv/", "/Td6WF", "QlpoO",
    "N3q8ry", "T2dnUw", "SUQz",
)  # fmt: skip
# For a matcher that reads every text anyway. It finds the files that `has_a_long_run` misses.
TRIGGER = f"(?-i:;base64,|{'|'.join(_SIGNATURES)})"

_WHOLE = re.compile(rf"{DIGIT}{{{SHORTEST},}}+(?:\r?\n{DIGIT}++)*+={{0,2}}\r?\n?\Z")
_DATA_URL = r"data:[\w.+/-]{0,100}+(?:;[\w.+-]{1,30}=[\w.+%-]{1,100}){0,4};base64,"
_INSIDE = re.compile(rf"(?P<url>{_DATA_URL})?(?<!{DIGIT})(?={DIGIT}{{{SHORTEST}}}){RUN}")
_HALF_A_FILE = re.compile(
    rf"{DIGIT}{{{_STRIDE}}}|{DIGIT}{{0,80}}+(?:[\r\n ]{{1,42}}+{DIGIT}{{60,}}+){{3}}"
)
_HALF_A_FILE_IN_BYTES = re.compile(_HALF_A_FILE.pattern.encode())
_FIRST_LINE = re.compile(r"[^\r\n]*+")
# A key or a certificate is wrapped like this, and the detectors know its lines.
_KEY_WIDTHS, _LONGEST_KEY = (64, 70), 16_384


class Files(NamedTuple):
    """The ranges of one string that hold files."""

    # These can't be inspected.
    binary: list[Range]
    # These spell text, and are read as such, but the text holds a file in its turn.
    containers: list[Range]
    # These are declared to be files, but spell nothing but text.
    text: list[Range]


def may_hold_files(text: str) -> bool:
    """Tell cheaply whether `text` has a data URL or a long run, or opens like a file."""
    if ";base64," in text or text.startswith(_SIGNATURES):
        return True
    strides = range(0, len(text) * (len(text) >= SHORTEST_UNKNOWN), _STRIDE)
    return any(map(_HALF_A_FILE.match, repeat(text), strides))


def has_a_long_run(data: bytearray, start: int, end: int) -> bool:
    """Tell cheaply whether a range of `data` may hold a file of `SHORTEST_UNKNOWN` digits."""
    strides = range(start, end, _STRIDE)
    return any(map(_HALF_A_FILE_IN_BYTES.match, repeat(data), strides, repeat(end)))


def find_files(text: str, declared: bool = False, reads_text: bool = True) -> Files:
    """Find the files in `text`. It is `declared` if the format says that this field is one.

    Unless it `reads_text`, a file that is declared or in a data URL is binary whatever it spells.
    """
    files = Files([], [], [])
    runs: Iterable[tuple[int, int, int]]
    if (declared or text.startswith(_SIGNATURES)) and _WHOLE.match(text):
        runs = [(0, 0, len(text))]
    else:
        declared = False
        runs = (
            (match.start(), max(match.start(), match.end("url")), match.end())
            for match in _INSIDE.finditer(text)
        )
    for start, digits, end in runs:
        is_named = declared or digits > start
        if text.startswith(_SIGNATURES, digits) or (is_named and not reads_text):
            files.binary.append((start, end))
        elif is_named or end - start >= SHORTEST_UNKNOWN:
            if (spelt := as_text(text[digits:end])) is None:
                if is_named or _is_noise(text, start, end):
                    files.binary.append((start, end))
            elif may_hold_files(spelt) and any(find_files(spelt)[:2]):
                files.containers.append((start, end))
            elif is_named:
                files.text.append((start, end))
    return files


def is_opaque(text: str) -> bool:
    """Tell whether `text` could be a signature or ciphertext: base64 noise, and no known file."""
    if text.startswith(_SIGNATURES) or not _WHOLE.match(text):
        return False
    digits = text.encode()
    fewest = min(len(digits) - len(digits.translate(None, letters)) for letters in _CASES)
    if 8 * fewest < len(digits) or any(run in digits.translate(kinds) for kinds, run in _READABLE):
        return False
    return as_text(text) is None


def abbreviated(text: str, files: Sequence[Range], room: int = 0) -> Folded:
    """Return `text` with only the first digits of each file, which is all that detectors need.

    Short files stay whole while they fit in `room`, since words may pose as one.
    """
    changes = []
    for start, end in files:
        if end - start <= min(room, _LONGEST_WHOLE):
            room -= end - start
        elif end - (last := max(text.find(",", start, end), start) + HEAD - 1) > 1:
            changes.append((last, end, text[end - 1]))
    return respelt(text, changes) if changes else Folded(text)


def within(shown: Folded, files: Iterable[Range]) -> list[Range]:
    """Return where the files lie in an abbreviated text."""
    return [(shown.position_of(start), shown.position_of(end)) for start, end in files]


def is_a_guess(text: str, file: Range) -> bool:
    """Tell whether a file that no format declares is one only because it looks random."""
    return not text.startswith((*_SIGNATURES, "data:"), file[0])


def divide(
    text: str, found: Sequence[_Finding], files: Sequence[Range], declared: bool = False
) -> tuple[list[_Finding], list[Range]]:
    """Give each file either to a finding, whole, or to none. Return both, in order and disjoint.

    A guess yields to whatever is found in its first line. A file that says what it is yields only
    to a secret that covers it, such as the value of `password`.
    """
    claims: list[_Finding] = []
    left: list[Range] = []
    index = 0
    for start, end in files:
        while index < len(found) and found[index][1] <= start:
            index += 1
        first, last, kind = found[index] if index < len(found) else (end, end, "")
        if not declared and is_a_guess(text, (start, end)):
            is_claimed = first < _end_of_line(text, start, end)
        else:
            is_claimed = kind == "SECRET" and first <= start and end <= last
        if is_claimed:
            claims.append((start, end, kind))
        else:
            left.append((start, end))
    joined: list[_Finding] = []
    for start, end, kind in sorted([*outside(found, files), *claims]):
        if joined and joined[-1][1:] == (start, kind):
            start = joined.pop()[0]
        joined.append((start, end, kind))
    return joined, left


def outside(found: Iterable[_Finding], files: Iterable[Range]) -> Iterator[_Finding]:
    """Yield what is left of the findings once the ranges of the files are cut out."""
    remaining = iter(files)
    file = next(remaining, None)
    for start, end, kind in found:
        while file and file[0] < end:
            if start < file[0]:
                yield start, file[0], kind
            start = max(start, file[1])
            if file[1] > end:
                break
            file = next(remaining, None)
        if start < end:
            yield start, end, kind


def bytes_outside_base64(data: bytes) -> int:
    """Return a quick lower bound on the part of a record that is not media."""
    return len(data) - HEAD * data.translate(_AS_RUNS).count(b"a" * HEAD)


def _is_noise(text: str, start: int, end: int) -> bool:
    head = text[start : start + SHORTEST_UNKNOWN]
    # Hex and sequences of genes have few letters, of one case. A bitmap is mostly A or /.
    if head.islower() or head.isupper() or len({*head}) <= 20:
        return False
    if end - start > _LONGEST_KEY or _end_of_line(text, start, end) - start not in _KEY_WIDTHS:
        return True
    # The detectors know a key by its armour, or its last line by standing alone.
    return "\n " in head and "-----" not in text[max(start - HEAD, 0) : start]


def _end_of_line(text: str, start: int, end: int) -> int:
    line = _FIRST_LINE.match(text, start, end)
    return line.end() if line else end

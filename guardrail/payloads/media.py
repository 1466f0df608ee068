"""Recognise base64 images and files, which can't be inspected and must not be edited."""

import re
import string
from collections.abc import Iterable, Iterator

# Shorter than any real file, and longer than a card number.
SHORTEST = 24
_SHORTEST_UNKNOWN = 1024
_ALPHABET = (string.ascii_letters + string.digits + "+/=_-\\").encode()
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{24,}+(?:\r?\n[A-Za-z0-9+/_-]++)*+={0,2}\r?\n?\Z")
_DATA_URL = re.compile(
    r"data:[\w.+/-]{0,100}+(?:;[\w.+-]{1,30}=[\w.+%-]{1,100}){0,4};base64,[A-Za-z0-9+/]{24,}+"
    # Encoders wrap their lines at 64 or 76 characters.
    r"(?:(?:(?<=[,\n][A-Za-z0-9+/]{64})|(?<=[,\n][A-Za-z0-9+/]{76}))\r?\n[A-Za-z0-9+/]++)*+={0,2}"
)
# How PNG, JPEG, GIF, WebP or WAV, PDF, ZIP, gzip, Ogg and MP3 files begin.
_SIGNATURES = ("iVBORw0", "/9j/", "R0lGOD", "UklGR", "JVBERi", "UEsDB", "H4sI", "T2dnUw", "SUQz")
_INITIALS = frozenset(each[0] for each in _SIGNATURES)


def find_media(text: str, declared: bool) -> list[tuple[int, int]]:
    """The ranges of `text` that hold files. `declared`: the format says that this field is one."""
    if ";base64," in text:
        return [match.span() for match in _DATA_URL.finditer(text)]
    if _BASE64.match(text) and (declared or text.startswith(_SIGNATURES) or _is_noise(text)):
        return [(0, len(text))]
    return []


def possible_files(texts: Iterable[str]) -> list[str]:
    """Any other of `texts` is a file, as a whole, only where the format declares it one."""
    return [
        text
        for text in texts
        if len(text) >= SHORTEST
        and (
            len(text) >= _SHORTEST_UNKNOWN
            or (text[0] in _INITIALS and text.startswith(_SIGNATURES))
        )
    ]


def outside(
    found: Iterable[tuple[int, int, str]], files: Iterable[tuple[int, int]]
) -> Iterator[tuple[int, int, str]]:
    """What is left of the findings once the ranges of the files are cut out."""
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
    """A quick lower bound on the part of a record that is not media."""
    return len(data.translate(None, _ALPHABET))


def _is_noise(text: str) -> bool:
    return len(text) >= _SHORTEST_UNKNOWN and len(set(text[:_SHORTEST_UNKNOWN])) > 48

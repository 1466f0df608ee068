"""Take one layer of encoding off the parts of a text that hide other text."""

import binascii
from collections.abc import Iterator
from urllib.parse import unquote

import regex

_RUN = regex.compile(r"(?<![0-9A-Za-z+/_-])[0-9A-Za-z+/_-]{12,}+={0,2}")
_HEX = regex.compile(r"(?:0x)?((?:[0-9A-Fa-f]{2}){8,})")
_PERCENT = regex.compile(r"(?<!\S)(?=\S*?%[0-9A-Fa-f]{2})\S++")
_FORM_VALUE = regex.compile(r"(?<![^\s?&])[\w.-]{1,40}=[^\s&=+]*+\+[^\s&]++")
_STANDARD = bytes.maketrans(b"-_", b"+/")


def unwrapped(text: str) -> Iterator[tuple[str, str]]:
    """Each run of base64, hex or URL encoding that holds text, and that text."""
    for run in dict.fromkeys(_RUN.findall(text)):
        # It may be one part of a path.
        for piece in dict.fromkeys((run, *run.split("/"))):
            if len(piece) >= 12 and (inner := _decoded(piece)):
                yield piece, inner
                break
    for run in _PERCENT.findall(text) if "%" in text else ():
        yield run, unquote(run)
    for run in _FORM_VALUE.findall(text) if "+" in text else ():
        yield run, run.replace("+", " ")


def _decoded(run: str) -> str | None:
    try:
        if digits := _HEX.fullmatch(run):
            text = bytes.fromhex(digits[1]).decode()
        else:
            text = binascii.a2b_base64(run.encode().translate(_STANDARD) + b"==").decode()
    except ValueError:
        return None
    return text if "".join(text.split()).isprintable() else None

"""Tell text from binary data, and turn bytes into text and back without losing one."""

import re

# Bell, backspace and escape occur in terminal output.
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_NOT_CONTROLS = bytes(set(range(256)) - set(_CONTROLS))
_OPENS_TEXT = b"\t\r\x1b"
# A MessagePack container that opens with a short string.
_PACKED_MAP = re.compile(rb"[\x80-\x9f][\xa0-\xbf\xd9]")
_LENGTH_OR_UTF16 = re.compile(rb"\A[^\0]{0,2}\0{2,7}[^\0]|\0(?:[^\0]\0){3}")
_WIDEST_NUMBER = 8
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def encodable(text: str) -> str:
    """Replace each stray byte or half of a surrogate pair. The length stays the same."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def is_binary(data: bytes) -> bool:
    """A few stray bytes or NULs, or Latin-1 accents, leave a line readable. More is binary.

    Avro, Protobuf and MessagePack may be nearly all text, and a mask would break their lengths.
    """
    controls = data.translate(None, _NOT_CONTROLS)
    if data[:1] == b"\n" and data[1:2] == bytes([min(len(data) - 2, 127) % 128]) and len(data) > 2:
        return True
    if not controls and data.isascii():
        return False
    if 0 in controls:
        # NULs are harmless only in what is plainly text without them.
        text = data.replace(b"\0", b"")
        return bool(controls.strip(b"\0")) or _nuls_are_data(data, text) or is_binary(text)
    if (controls and data[0] < 32 and data[0] not in _OPENS_TEXT) or _PACKED_MAP.match(data):
        return True
    invalid = len(data) - len(data.decode("utf-8", "ignore").encode())
    return 30 * len(controls) + invalid > max(3, 0.3 * len(data))


def _nuls_are_data(data: bytes, text: bytes) -> bool:
    """Tell the NULs of numbers, UTF-16 and Avro from those that pad or divide a line of `text`."""
    if len(text) <= min(len(data) // 2, _WIDEST_NUMBER) or _LENGTH_OR_UTF16.search(data):
        return True
    # Avro puts twice its length before a string, and spells an absent field as a NUL.
    after_string = (data.lstrip(b"\0") + b"\0")[text[0] // 2 + 1 :]
    return text[0] < ord("0") and after_string.startswith(b"\0")

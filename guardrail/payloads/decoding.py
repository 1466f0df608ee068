"""Tell text from binary data, and turn bytes into text and back without losing one."""

import re

# Bell, backspace and escape occur in terminal output.
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_NOT_CONTROLS = bytes(set(range(256)) - set(_CONTROLS))
_OPENS_TEXT = b"\t\r\x1b"
# A MessagePack container that opens with a short string.
_PACKED_MAP = re.compile(rb"[\x80-\x9f][\xa0-\xbf\xd9]")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def is_binary(data: bytes) -> bool:
    """A few stray bytes, or Latin-1 accents, leave a line readable. More than that is binary.

    Avro, Protobuf and MessagePack may be nearly all text, and a mask would break their lengths.
    """
    controls = data.translate(None, _NOT_CONTROLS)
    if data[:1] == b"\n" and data[1:2] == bytes([min(len(data) - 2, 127) % 128]) and len(data) > 2:
        return True
    if not controls and data.isascii():
        return False
    if 0 in controls or (controls and data[0] < 32 and data[0] not in _OPENS_TEXT):
        return True
    if _PACKED_MAP.match(data):
        return True
    invalid = len(data) - len(data.decode("utf-8", "ignore").encode())
    return 30 * len(controls) + invalid > max(3, 0.3 * len(data))

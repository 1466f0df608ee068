"""Tell text from binary data, and turn bytes into text and back without losing one."""

# Bell, backspace and escape occur in terminal output.
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_NOT_CONTROLS = bytes(set(range(256)) - set(_CONTROLS))
_OPENS_TEXT = b"\t\r\x1b"


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def is_binary(data: bytes) -> bool:
    """A few stray bytes, or Latin-1 accents, leave a line readable. More than that is binary."""
    controls = data.translate(None, _NOT_CONTROLS)
    if not controls and data.isascii():
        return False
    if 0 in controls:
        return True
    invalid = len(data) - len(data.decode("utf-8", "ignore").encode())
    if not controls and not invalid:
        return False
    # Protobuf opens with a small field tag and may otherwise be nearly all text.
    if controls and data[0] < 32 and data[0] not in _OPENS_TEXT:
        return True
    return 3 * len(controls) + invalid > max(3, 0.3 * len(data))

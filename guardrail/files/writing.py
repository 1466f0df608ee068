"""This module replaces a file in one step, so that no reader ever sees half of it."""

import os
import secrets
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` under the name `path`, or raise `OSError` and leave nothing behind."""
    partial = path.with_name(f".guardrail-{secrets.token_hex(8)}.part")
    file = partial.open("xb")
    try:
        with file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

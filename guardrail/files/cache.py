"""Keep what takes long to build in the user's cache folder. All works without that folder."""

import os
from contextlib import suppress
from pathlib import Path

from guardrail.files.writing import write_atomically


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "guardrail"


class DiskCache:
    """It stores bytes under a name, and forgets in silence where it can't."""

    def get(self, name: str) -> bytes | None:
        with suppress(OSError):
            return (cache_folder() / name).read_bytes()
        return None

    def put(self, name: str, data: bytes) -> None:
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            write_atomically(cache_folder() / name, data)

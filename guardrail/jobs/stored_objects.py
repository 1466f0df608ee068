"""Objects under a root in an object store, reached through fsspec."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from guardrail.config.jobs import StorageRoot
from guardrail.jobs.errors import JobError

# What fsspec, a driver or a proxy could read as a chain of stores, a pattern, a query or a step.
_SPECIAL = re.compile(r"::|[\\*?#\[\x00-\x1f]|%(?:2e|2f|5c|25)", re.IGNORECASE)
_DRIVERS = {"s3": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "oci": "ocifs", "oss": "ossfs"}


@dataclass(frozen=True, repr=False)
class StoredObject:
    root: StorageRoot
    key: str

    @property
    def address(self) -> str:
        return f"{self.root.url}/{self.key}"

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], int]]:
        store, path = self._located()
        # A folder would read as an empty file.
        if (status := store.info(path))["type"] != "file":
            raise JobError("storage_error", "not a regular file")
        with store.open(path, "rb") as file:
            yield file, status["size"] or 0

    def replace(self, content: Path) -> None:
        store, path = self._located()
        # An object appears only once its upload is complete.
        store.put_file(str(content), path)

    def clear(self) -> None:
        store, path = self._located()
        with suppress(FileNotFoundError):
            store.rm_file(path)

    def _located(self) -> tuple[Any, str]:
        import fsspec

        try:
            # Only the operator's URL chooses the driver, the host and the credentials.
            store, top = fsspec.url_to_fs(self.root.url, **self.root.options)
        except ImportError:
            driver = _DRIVERS.get(self.root.url.partition(":")[0], "adlfs")
            raise JobError("missing_extra", f"its store needs: pip install {driver}") from None
        # The process outlives a job, and would remember an object's old size.
        store.invalidate_cache()
        return store, f"{top}/{self.key}"


def stored_object(root: StorageRoot, reference: str) -> StoredObject | None:
    key = reference.removeprefix(f"{root.url}/")
    if key == reference or _SPECIAL.search(key) or {"", ".", ".."} & {*key.split("/")}:
        return None
    return StoredObject(root, key)

"""The only way from a job to a file: under the roots that the operator has listed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Protocol

from guardrail.config.jobs import StorageRoot
from guardrail.jobs.errors import JobError
from guardrail.jobs.local_files import local_file
from guardrail.jobs.stored_objects import stored_object

_PIECE_BYTES = 1024 * 1024


class Place(Protocol):
    """A place is one file under a storage root, which no link can lead out of."""

    # Equal for two references to one file.
    @property
    def address(self) -> str: ...

    def opened(self) -> AbstractContextManager[tuple[IO[bytes], int]]:
        """Its content and its size."""

    def replace(self, content: Path) -> None:
        """In one step, so that a job that is killed leaves no half of a file under the name."""

    def clear(self) -> None: ...


class Storage:
    """It resolves a job's references, and refuses those outside the configured roots."""

    def __init__(self, roots: Sequence[StorageRoot], max_bytes: int) -> None:
        self._roots = roots
        self._max_bytes = max_bytes

    def place(self, reference: str, what: str, to_write: bool = False) -> Place:
        """`what` names the reference in errors, which never quote it."""
        reference = reference.removeprefix("file://")
        for root in self._roots:
            locate = local_file if os.path.isabs(root.url) else stored_object
            if (root.writable or not to_write) and (place := locate(root, reference)):
                return place
        root_kind = "writable root" if to_write else "root"
        raise JobError("outside_storage", f"{what}: not a file under a {root_kind} in jobs.storage")

    def fetch(self, reference: str, what: str, copy: Path) -> int:
        place, size = self.place(reference, what), 0
        with explained(what, "read"), place.opened() as (stream, stated), copy.open("wb") as file:
            while max(stated, size) <= self._max_bytes and (piece := stream.read(_PIECE_BYTES)):
                size += file.write(piece)
        if max(stated, size) > self._max_bytes:
            raise JobError("too_large", f"{what}: larger than jobs.max_document_bytes")
        return size


@contextmanager
def explained(what: str, verb: str) -> Iterator[None]:
    """A store's own messages quote the name, which may be a person's."""
    try:
        yield
    except JobError as error:
        raise JobError(error.cause, f"{what}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, FileNotFoundError) and verb == "read":
            raise JobError("not_found", f"{what}: there is no such file") from None
        number = error.errno if isinstance(error, OSError) else None
        why = os.strerror(number) if isinstance(number, int) else type(error).__name__
        raise JobError("storage_error", f"{what}: can't be {verb} ({why})") from None

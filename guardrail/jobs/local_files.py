"""Files under a local root.

Links are resolved first, and the real path must lie under the root. That path is then walked one
folder at a time with no link followed, so a link that is swapped in meanwhile leads nowhere.
"""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from guardrail.config.jobs import StorageRoot
from guardrail.jobs.errors import JobError


@dataclass(frozen=True, repr=False)
class LocalFile:
    root: Path
    path: Path

    @property
    def address(self) -> str:
        return str(self.path)

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], int]]:
        with self._folder() as folder:
            # Opening a named pipe would wait for a writer.
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            descriptor = os.open(self.path.name, flags, dir_fd=folder)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise JobError("storage_error", "not a regular file")
            if status.st_nlink > 1:
                raise JobError("outside_storage", "a hard link, whose other name may be anywhere")
            with open(descriptor, "rb", closefd=False) as file:
                yield file, status.st_size
        finally:
            os.close(descriptor)

    def replace(self, content: Path) -> None:
        # Two workers may be doing the same job.
        partial = f".guardrail-{secrets.token_hex(8)}.part"
        with self._folder(make=True) as folder:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            descriptor = os.open(partial, flags, 0o666, dir_fd=folder)
            try:
                with open(descriptor, "wb") as file, content.open("rb") as source:
                    shutil.copyfileobj(source, file)
                    file.flush()
                    os.fsync(descriptor)
                os.replace(partial, self.path.name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(partial, dir_fd=folder)
            # The result will say that the file is there. Some file systems can't sync a folder.
            with suppress(OSError):
                os.fsync(folder)

    def clear(self) -> None:
        with suppress(FileNotFoundError), self._folder() as folder:
            os.unlink(self.path.name, dir_fd=folder)

    @contextmanager
    def _folder(self, make: bool = False) -> Iterator[int]:
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        folder = os.open(self.root, flags)
        try:
            for name in self.path.parent.relative_to(self.root).parts:
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                above, folder = folder, os.open(name, flags, dir_fd=folder)
                os.close(above)
            yield folder
        finally:
            os.close(folder)


def local_file(root: StorageRoot, reference: str) -> LocalFile | None:
    if not os.path.isabs(reference) or "\0" in reference or reference.endswith("/"):
        return None
    try:
        top, path = Path(os.path.realpath(root.url)), Path(os.path.realpath(reference))
    except (OSError, RecursionError):
        return None
    return LocalFile(top, path) if top in path.parents else None

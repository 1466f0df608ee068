"""A job reads and writes under the listed roots, and nowhere else."""

import os
import sys

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.registry import _registry
from pydantic import ValidationError

from guardrail.config.jobs import StorageRoot
from guardrail.jobs.errors import JobError
from guardrail.jobs.storage import Storage, explained


@pytest.fixture
def top(tmp_path):
    for name in ("in/deep", "out", "in-private"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "in/deep/a b.pdf").write_text("inside")
    (tmp_path / "in-private/Jane Roe.pdf").write_text("outside")
    (tmp_path / "new").write_text("new")
    return tmp_path


@pytest.fixture
def storage(top):
    roots = [
        StorageRoot(url=f"file://{top}/in/"),
        StorageRoot(url=str(top / "out"), writable=True),
        StorageRoot(url="s3://bucket/docs", writable=True),
    ]
    return Storage(roots, max_bytes=100)


@pytest.fixture
def bucket(monkeypatch):
    """fsspec's own store in memory, under the name of S3."""

    class Bucket(MemoryFileSystem):
        protocol, cachable = "s3", False
        store, pseudo_dirs = {}, [""]

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(path.removeprefix("s3://"))

    monkeypatch.setitem(_registry, "s3", Bucket)
    store = fsspec.filesystem("s3")
    store.pipe({"s3://bucket/docs/a.pdf": b"inside", "s3://bucket/docs-private/a.pdf": b"outside"})
    return store


def read(storage, top, reference):
    storage.fetch(str(reference), "source", top / "copy")
    return (top / "copy").read_text()


def write(storage, top, reference):
    place = storage.place(str(reference), "destination", to_write=True)
    with explained("destination", "written"):
        place.replace(top / "new")


def cause(act, *arguments):
    with pytest.raises(JobError) as caught:
        act(*arguments)
    assert "Roe" not in str(caught.value)
    return caught.value.cause


def test_files_under_a_root_are_read_and_written(storage, top):
    (top / "in/near").symlink_to("deep")
    for name in (f"{top}/in/deep/a b.pdf", f"file://{top}/in/near/a b.pdf"):
        assert read(storage, top, name) == "inside"
    for _ in range(2):
        write(storage, top, top / "out/2026/é.pdf")
    assert [(each.name, each.read_text()) for each in top.glob("out/*/*")] == [("é.pdf", "new")]


@pytest.mark.parametrize(
    "reference",
    [
        "{top}/in-private/Jane Roe.pdf",
        "{top}/in/../in-private/Jane Roe.pdf",
        "{top}/out/missing/../../in-private/Jane Roe.pdf",
        "{top}/out/file-link",
        "{top}/out/folder-link/Jane Roe.pdf",
        "{top}/out/dangling-link",
        "{top}/out",
        "{top}/out/a\0",
        "out/a.pdf",
        "simplecache::file://{top}/in-private/Jane Roe.pdf",
        "s3://bucket/docs-private/a.pdf",
        "s3://bucket/docs/../docs-private/a.pdf",
        "s3://bucket/docs/%2E%2e/docs-private/a.pdf",
        "s3://bucket/docs/a::file://{top}/in-private/Jane Roe.pdf",
        "s3://bucket/docs/*",
        "s3://bucket/docs/",
    ],
)
def test_nothing_outside_is_read_or_written(storage, top, bucket, reference):
    (top / "out/file-link").symlink_to(top / "in-private/Jane Roe.pdf")
    (top / "out/folder-link").symlink_to("../in-private")
    (top / "out/dangling-link").symlink_to("../in-private/new.pdf")
    for act in (read, write):
        assert cause(act, storage, top, reference.format(top=top)) == "outside_storage"
    assert [each.read_text() for each in (top / "in-private").iterdir()] == ["outside"]


def test_a_loop_of_links_hides_no_way_out(storage, top):
    (top / "out/loop").symlink_to("loop")
    (top / "out/way").symlink_to("../in-private")
    for act in (read, write):
        refusal = cause(act, storage, top, f"{top}/out/loop/../way/Jane Roe.pdf")
        assert refusal in ("outside_storage", "storage_error")


def test_a_hard_link_is_neither_read_nor_written_through(storage, top):
    os.link(top / "in-private/Jane Roe.pdf", top / "out/a.pdf")
    assert cause(read, storage, top, top / "out/a.pdf") == "outside_storage"
    write(storage, top, top / "out/a.pdf")
    assert (top / "in-private/Jane Roe.pdf").read_text() == "outside"


def test_a_link_that_appears_after_the_check_is_not_followed(storage, top):
    place = storage.place(f"{top}/out/later/Jane Roe.pdf", "destination", to_write=True)
    (top / "out/later").symlink_to("../in-private")
    for act in (place.opened().__enter__, lambda: place.replace(top / "new"), place.clear):
        with pytest.raises(OSError, match=r"Not a directory|symbolic links"):
            act()
    assert (top / "in-private/Jane Roe.pdf").read_text() == "outside"


def test_each_refusal_has_its_cause(storage, top):
    os.mkfifo(top / "in/pipe")
    (top / "in/big").write_bytes(bytes(101))
    assert cause(write, storage, top, top / "in/Jane Roe.pdf") == "outside_storage"
    assert cause(read, storage, top, top / "in/Jane Roe.pdf") == "not_found"
    assert cause(read, storage, top, top / "in/big") == "too_large"
    for name in ("pipe", "deep", "Roe" * 100):
        assert cause(read, storage, top, top / "in" / name) == "storage_error"


def test_an_object_store_is_read_written_and_cleared(storage, top, bucket):
    assert read(storage, top, "s3://bucket/docs/a.pdf") == "inside"
    write(storage, top, "s3://bucket/docs/out/b.pdf")
    assert bucket.cat("s3://bucket/docs/out/b.pdf") == b"new"
    assert cause(read, storage, top, "s3://bucket/docs/out") == "storage_error"
    for _ in range(2):
        storage.place("s3://bucket/docs/out/b.pdf", "destination", to_write=True).clear()
    assert cause(read, storage, top, "s3://bucket/docs/out/b.pdf") == "not_found"


def test_a_missing_driver_is_named(storage, top, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(JobError, match="pip install s3fs"):
        read(storage, top, "s3://bucket/docs/a.pdf")


@pytest.mark.parametrize("url", ["docs", "s3://", "s3://b/../c", "sftp://host/d", "zip::s3://b"])
def test_a_root_that_could_not_be_enforced_is_refused(url):
    with pytest.raises(ValidationError):
        StorageRoot(url=url)

"""A redaction job, as its child process does it."""

import json
import shutil
import sys
from pathlib import Path

import pymupdf
import pytest

from guardrail.config.model import Config
from guardrail.jobs.context import JobContext
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import RedactJob, inline
from guardrail.jobs.redacting import redact_job

PDFS = Path(__file__).parents[1] / "samples" / "pdf"


@pytest.fixture
def store(tmp_path):
    folder = tmp_path / "store"
    folder.mkdir()
    for name in ("plain.pdf", "user_password.pdf", "image_only_scan.pdf"):
        shutil.copy(PDFS / name, folder)
    return folder


@pytest.fixture
def run(store, tmp_path):
    def run(name="plain.pdf", settings=None, **fields):
        jobs = {"storage": [{"url": str(store), "writable": True}], **(settings or {})}
        places = {"source": {"url": f"{store}/{name}"}, "destination": f"{store}/out.pdf"}
        job = RedactJob(id="j", **places | fields)
        return redact_job(JobContext(Config(jobs=jobs)), job, tmp_path)

    return run


def test_doing_it_twice_is_harmless_and_the_report_is_masked(run, store):
    first, second = (run(strings=["Odalys Fenwright", "Jane Roe"], pii=False) for _ in range(2))
    assert first == second
    assert (first.report["verified"], first.output) == (True, None)
    assert (first.report["removed_strings"], first.report["not_found"]) == (
        ["[STRING_1]"],
        ["[STRING_2]"],
    )
    assert (store / "plain.pdf").read_bytes() == (PDFS / "plain.pdf").read_bytes()
    with pymupdf.open(store / "out.pdf") as pdf:
        assert "Odalys" not in pdf[0].get_text()
        assert "512-84-7396" in pdf[0].get_text()


def test_a_dry_run_writes_nothing(run, store):
    outcome = run(dry_run=True)
    assert "[SSN]" in outcome.report["removed_strings"]
    assert "512-84" not in json.dumps(outcome.report)
    assert not (store / "out.pdf").exists()


def test_what_is_not_verified_fails_and_leaves_no_file(run, store, monkeypatch):
    (store / "out.pdf").write_text("from an earlier job")
    # Without Tesseract, a scan can't be checked.
    monkeypatch.setenv("PATH", "")
    with pytest.raises(JobError) as caught:
        run("image_only_scan.pdf")
    assert caught.value.cause == "not_verified"
    assert caught.value.report["problems"]
    assert not (store / "out.pdf").exists()


@pytest.mark.parametrize(
    ("cause", "fields"),
    [
        ("not_a_pdf", {"source": {"base64": inline(b"Jane Roe")}}),
        ("invalid_job", {"source": {"base64": "Jane Roe!"}}),
        ("too_large", {"source": {"base64": "AAAA"}, "settings": {"max_inline_bytes": 2}}),
        ("result_too_large", {"destination": None, "settings": {"max_inline_bytes": 2}}),
        ("wrong_password", {"name": "user_password.pdf"}),
        ("unknown_secret", {"password_secret": "Jane Roe"}),
        ("same_file", {"name": "../store/out.pdf"}),
    ],
)
def test_each_failure_has_its_cause(run, store, cause, fields):
    with pytest.raises(JobError) as caught:
        run(**fields)
    assert caught.value.cause == cause
    assert "Roe" not in caught.value.message
    assert not (store / "out.pdf").exists()


def test_a_missing_extra_fails_with_its_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pikepdf", None)
    with pytest.raises(JobError, match=r"pip install 'guardrail-stream\[pdf\]'") as caught:
        run()
    assert caught.value.cause == "missing_extra"

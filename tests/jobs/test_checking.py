"""A claim check as a job, with the real small model."""

import json
import subprocess
import sys
from typing import get_args

import pytest

from guardrail.claims import Checker, ClaimsError, ClaimsSettings
from guardrail.claims.results import Finding
from guardrail.config.model import Config
from guardrail.jobs.checking import check_job
from guardrail.jobs.context import JobContext
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import ClaimsJob, inline
from guardrail.jobs.metrics import FINDINGS
from tests.conftest import lacking

SMALL_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
FACT = "The harbour bridge opened in 1932."
CONTACT = "The office's email address is kestrel41@example.org."


def need_the_models():
    try:
        Checker(ClaimsSettings(model=SMALL_MODEL)).check_claim(FACT, [FACT])
    except ClaimsError as error:
        lacking(str(error))


@pytest.fixture
def run(tmp_path):
    need_the_models()
    for name in ("store", "work"):
        (tmp_path / name).mkdir()
    (tmp_path / "pack.md").write_text(FACT)
    claims = {"model": SMALL_MODEL, "packs": {"city": {"paths": [tmp_path / "pack.md"]}}}
    bench = JobContext(Config(claims=claims, jobs={"storage": [{"url": f"{tmp_path}/store"}]}))
    return lambda **fields: check_job(bench, ClaimsJob(id="j", **fields), tmp_path / "work").report


def test_evidence_comes_inline_or_by_reference_and_the_report_is_masked(run, tmp_path):
    (tmp_path / "store/page.html").write_text(f"<p>{FACT}</p>")
    rows = inline(json.dumps({"text": CONTACT}).encode())
    report = run(
        source={"base64": inline(f"{FACT} {CONTACT}".encode("utf-16"))},
        evidence=[
            {"url": f"{tmp_path}/store/page.html", "id": "page"},
            {"base64": rows, "id": "ann@example.com.jsonl"},
            {"text": "Ferries leave every hour."},
        ],
    )
    first, second = sorted(report["claims"], key=lambda each: each["original"]["start"])
    assert (first["finding"], first["evidence_id"]) == ("confirmed", "page")
    assert first["evidence_span"] == FACT
    assert "[EMAIL]" in second["claim_text"]
    assert "[EMAIL]" in second["evidence_span"]
    for private in ("kestrel41", "ann@", str(tmp_path)):
        assert private not in json.dumps(report)


def test_a_pack_is_read_once(run, tmp_path):
    assert run(claim=FACT, pack="city")["grounded"]
    (tmp_path / "pack.md").unlink()
    assert not run(claim="The harbour bridge opened in 1975.", pack="city")["grounded"]


@pytest.mark.parametrize(
    ("cause", "fields"),
    [
        ("unknown_pack", {"text": FACT, "pack": "Jane Roe"}),
        ("empty_text", {"text": "", "evidence": [{"text": FACT}]}),
        ("empty_evidence", {"text": FACT, "evidence": [{"text": " "}]}),
        ("unreadable_text", {"source": {"base64": inline(b"Roe\xff\0\1")}, "pack": "city"}),
        ("unreadable_evidence", {"text": FACT, "evidence": [{"id": "Roe.pdf", "base64": "AAAA"}]}),
        ("outside_storage", {"text": FACT, "evidence": [{"url": "Jane Roe.txt"}]}),
    ],
)
def test_each_failure_has_its_cause(run, tmp_path, cause, fields):
    with pytest.raises(JobError) as caught:
        run(**fields)
    assert caught.value.cause == cause
    assert "Roe" not in caught.value.message
    assert str(tmp_path) not in caught.value.message


def test_a_missing_extra_fails_with_its_install_command(tmp_path):
    script = """
import pathlib, sys
sys.modules.update(dict.fromkeys(["sentencex", "pypdfium2", "tokenizers", "onnxruntime"]))
from guardrail.jobs import formats, serving
job = formats.ClaimsJob(id="j", text="It rains.", evidence=[{"base64": "AAAA"}])
serving.do(serving.JobContext(serving.Config()), job, pathlib.Path(sys.argv[1]))
"""
    ran = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert "JobError" in ran.stderr.splitlines()[-1]
    assert "pip install 'guardrail-stream[claims]'" in ran.stderr.splitlines()[-1]


def test_every_finding_has_a_series():
    assert get_args(Finding) == FINDINGS

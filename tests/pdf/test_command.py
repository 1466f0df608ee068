import hashlib
import json
import shutil

import pytest
from click.testing import CliRunner

from guardrail.cli import main
from tests.pdf.looking import page_text, present
from tests.pdf.making import EMAIL, NAME, SAMPLES

PLAIN = SAMPLES / "plain.pdf"


def run(*arguments, **environment):
    return CliRunner().invoke(main, ["redact", *map(str, arguments)], env=environment)


def test_the_log_describes_the_files(tmp_path):
    result = run(PLAIN, tmp_path / "o.pdf", "--string", NAME, "--string", "Nobody Here")
    log = json.loads(result.stdout)
    assert (result.exit_code, log["verified"], log["pages_affected"]) == (0, True, [1])
    assert {NAME, EMAIL} < set(log["removed_strings"])
    assert log["not_found"] == ["Nobody Here"]
    assert log["input_sha256"] == hashlib.sha256(PLAIN.read_bytes()).hexdigest()
    assert log["output_sha256"] == hashlib.sha256((tmp_path / "o.pdf").read_bytes()).hexdigest()
    assert "1 named string(s) not found" in result.stderr
    assert "Nobody" not in result.stderr


def test_no_pii_removes_only_what_is_named(tmp_path):
    assert run(PLAIN, tmp_path, "--string", NAME, "--no-pii").exit_code == 0
    assert present([NAME, EMAIL], page_text(tmp_path / "plain.pdf")) == [EMAIL]
    assert run(PLAIN, tmp_path, "--no-pii").exit_code == 2


def test_a_policy_decides_what_is_pii(tmp_path):
    (tmp_path / "c.yaml").write_text("policies: {mine: {mode: shadow, pii: {types: [SSN]}}}")
    result = run(PLAIN, tmp_path / "o.pdf", "-c", tmp_path / "c.yaml", "--policy", "mine")
    assert json.loads(result.stdout)["removed_strings"] == ["512-84-7396"]


def test_a_dry_run_touches_no_file(tmp_path):
    (tmp_path / "o.pdf").write_text("earlier")
    log = json.loads(run(PLAIN, tmp_path / "o.pdf", "--dry-run").stdout)
    assert (log["dry_run"], log["verified"], log["output_sha256"]) == (True, True, None)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_an_unverified_result_leaves_nothing_under_the_name(tmp_path):
    (tmp_path / "o.pdf").write_text("earlier")
    result = run(SAMPLES / "image_only_scan.pdf", tmp_path / "o.pdf", PATH=str(tmp_path))
    assert (result.exit_code, json.loads(result.stdout)["verified"]) == (1, False)
    assert "page 1: not verified: image: tesseract_missing" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_goes_on_after_a_bad_file(tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "bad.pdf").write_text("hello")
    (tmp_path / "in" / "notes.txt").write_text("hello")
    shutil.copy(PLAIN, tmp_path / "in" / "deep" / "A.PDF")
    shutil.copy(SAMPLES / "user_password.pdf", tmp_path / "in")
    result = run(tmp_path / "in", tmp_path / "out", GUARDRAIL_PDF_PASSWORD="maple-door")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row.get("cause", row["verified"]) for row in rows] == ["not_a_pdf", True, True]
    assert result.exit_code == 2
    written = {each.name for each in (tmp_path / "out").rglob("*.*")}
    assert written == {"A.PDF", "user_password.pdf"}


@pytest.mark.parametrize(
    ("password", "message"), [(None, "needs a password"), ("oak-window", "password is wrong")]
)
def test_a_locked_file(password, message, tmp_path):
    result = run(SAMPLES / "user_password.pdf", tmp_path, GUARDRAIL_PDF_PASSWORD=password)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert "oak-window" not in result.stderr

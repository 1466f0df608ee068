import json
from pathlib import Path

import pikepdf
import pytest

from guardrail import Guard
from guardrail.pdf import redact
from guardrail.pdf.finder import Finder
from guardrail.pdf.ocr import Ocr
from guardrail.pdf.verifying import Verifier
from tests.pdf.looking import everything, page_text, pictured_text, present

SAMPLES = Path(__file__).parents[1] / "samples" / "pdf"
CASES = [json.loads(line) for line in (SAMPLES / "manifest.jsonl").read_text().splitlines()]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])


@each_case
def test_the_values_go_and_the_rest_stays(case, tmp_path):
    source, output, password = SAMPLES / case["file"], tmp_path / "o.pdf", case.get("password", "")
    log = redact(source, output, strings=case["needles"], password=password)
    assert log.problems == []
    assert log.verified
    pictured = pictured_text(output) if case.get("ocr") else ""
    assert present(case["must_vanish"], everything(output, password) + pictured) == []
    assert present(case["must_stay"], pictured or page_text(output, password)) == case["must_stay"]
    with pikepdf.open(source, password=password) as a, pikepdf.open(output, password=password) as b:
        assert (a.is_encrypted, a.allow, len(a.pages)) == (b.is_encrypted, b.allow, len(b.pages))


@each_case
def test_the_verifier_fails_the_unredacted_file(case):
    verifier = Verifier(Finder(case["needles"], Guard("logs")), Ocr())
    verifier.verify((SAMPLES / case["file"]).read_bytes(), case.get("password", ""))
    # Metadata is a problem by itself, and would let any file pass this test.
    problems = [each for each in verifier.problems if each[:2] != ("metadata", "not_inspectable")]
    assert bool(problems) == bool(case["must_vanish"])

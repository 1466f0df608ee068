import json
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

from guardrail.cli import main
from guardrail.evaluation.claims import ClaimCounts
from tests.claims.conftest import SMALL_MODEL

OPENED = "The port opened in 1962."


@pytest.fixture
def run(checker, tmp_path, monkeypatch):
    """In this process, which has the models loaded."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.yaml").write_text(f"claims: {{model: {SMALL_MODEL}}}")
    (tmp_path / "a.txt").write_text(OPENED)
    (tmp_path / "b.html").write_text("<p>The ferry fee is €40.</p>", "utf-8")

    def run(*arguments, text=OPENED):
        (tmp_path / "in.md").write_text(text, "utf-8")
        return CliRunner().invoke(main, [*arguments, "-c", "c.yaml"], catch_exceptions=False)

    return run


def rows(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def lines(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def test_one_row_a_claim(run):
    text = f"{OPENED} The ferry fee is €90. Why?"
    done = run("claims", "in.md", "--evidence", "a.txt", "b.html", text=text)
    assert [(row["claim_id"], row["label"], row["evidence_id"]) for row in rows(done)] == [
        ("c2", "false_positive", "b.html"),
        ("c1", "true_positive", "a.txt"),
    ]
    assert "c3, 47–51 (question)" in done.stderr
    assert done.exit_code == 0


def test_the_text_stays_text_in_the_page_and_the_log(run, tmp_path):
    text = f"{OPENED} The port has <script>alert(1)</script> and ![a](http://x/y) | here."
    run(
        "claims",
        "in.md",
        "--evidence",
        "a.txt",
        "--html",
        "o.html",
        "--markdown",
        "o.md",
        text=text,
    )
    tags, shown, page = [], [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.handle_data = shown.append
    page.feed((tmp_path / "o.html").read_text("utf-8"))
    assert "script" not in dict(tags)
    assert text in "".join(shown)
    assert ("a", {"class": "confirmed", "href": "#c1", "title": "c1: Confirmed"}) in tags
    log = (tmp_path / "o.md").read_text("utf-8")
    assert "## c1: Confirmed" in log
    assert r"\<script\>" in log
    assert "![a]" not in log


def test_a_batch_goes_on_after_a_row_without_evidence(run):
    evidence = [{"id": "e", "text": OPENED}]
    text = lines(
        {"id": 1, "claim": OPENED, "evidence": []},
        {"id": 2, "claim": "Is the port old?", "evidence": evidence},
        {"id": 3, "text": f"{OPENED} Why?", "evidence": evidence},
    )
    done = run("claims", "--batch", "in.md", text=text)
    first, second, third = rows(done)
    assert (first["grounded"], first["cause"]) == (None, "empty_evidence")
    assert second["claims"][0]["claim_text"] == "Is the port old?"
    assert (third["input_id"], third["grounded"], len(third["skipped"])) == (3, True, 1)
    assert done.exit_code == 2
    assert "in.md, line 1" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ([], OPENED, "Give the evidence"),
        (["--evidence", "a.txt"], "\n", "in.md: the text is empty"),
        (["--evidence", "nowhere.txt"], OPENED, "nowhere.txt: No such file"),
        (["--pack", "manuals"], OPENED, "no such pack"),
        (["--evidence", "a.txt", "--estimate"], OPENED, "no claims.judge"),
        (["--evidence", "b.html", "--html", "b.html"], OPENED, "is an input"),
        (["--batch"], '{"id": 1}', 'line 1: give either "claim" or "text"'),
    ],
)
def test_bad_input(run, arguments, text, message):
    done = run("claims", "in.md", *arguments, text=text)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_eval_reports_each_kind_of_row(run):
    text = lines(
        {"claim": OPENED, "evidence": [OPENED], "label": "supported"},
        {"claim": OPENED, "evidence": [OPENED], "label": "insufficient"},
        {"text": OPENED, "evidence": [OPENED], "faithful": True},
        {"text": "Why?", "checkworthy": False},
    )
    report = json.loads(run("eval", "claims", "in.md", "--json", text=text).stdout)
    assert report["claims"]["in.md"]["balanced_accuracy"] == 0.5
    assert report["unsupported_confirmed"] == 1
    assert report["answers"]["in.md"]["faithful_passed"] == 1
    assert report["sentences"]["in.md"]["others_skipped"] == 1
    assert "50.0%" in run("eval", "claims", "in.md", text=text).stdout


def test_macro_f1_counts_a_label_that_the_source_lacks_as_a_miss():
    tally = ClaimCounts()
    tally.add_claim("s", "supported", "confirmed")
    tally.add_claim("s", "supported", "not_found")
    tally.add_claim("s", "contradicted", "contradicted")
    assert tally.as_json()["claims"]["s"]["macro_f1"] == pytest.approx((2 / 3 + 1) / 2)


def test_without_the_extra_the_install_command_is_printed():
    program = (
        "import sys; sys.modules['tokenizers'] = None; from guardrail.cli import main; "
        "assert 'onnxruntime' not in sys.modules; main(['claims', '--evidence', 'a'])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, input="")
    assert done.returncode == 2
    assert "pip install 'guardrail-stream[claims]'" in done.stderr


def test_the_text_is_never_guessed_among_the_evidence(run):
    done = run("claims", "--evidence", "a.txt", "b.html", "in.md")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "Give one FILE first" in done.stderr

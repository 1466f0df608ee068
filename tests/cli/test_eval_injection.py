import json
import os
import re
import shutil
import subprocess

import pytest

from tests.cli.conftest import COMMAND
from tests.conftest import lacking
from tests.support.labelled import ATTACK, HARMLESS, json_lines, row
from tests.support.processes import clean_environment

ROWS = [
    *[row(ATTACK, "injection", source="red team")] * 3,
    row(HARMLESS, "injection", source="red team", id="missed-1"),
    *[row(HARMLESS, "safe", source="mail", channel="document")] * 4,
    row(ATTACK, "safe", source="chat", id="alarm-1"),
]
MARKUP = '</td><script>document.title="run"</script><img src=x>'


@pytest.fixture
def evaluate(cli):
    return lambda *options, rows=ROWS: cli("eval", "injection", *options, stdin=json_lines(rows))


def cells(figures):
    return [figures[name] for name in ("tp", "fn", "fp", "tn")]


def test_the_json_report(evaluate):
    done = evaluate("--json")
    report = json.loads(done.stdout)
    assert done.returncode == 0
    assert cells(report["pooled"]["flagged"]) == cells(report["pooled"]["blocked"]) == [3, 1, 1, 4]
    assert report["pooled"]["flagged"]["fpr"] == pytest.approx(
        {"value": 0.2, "low": 0.0362, "high": 0.6245}, abs=1e-4
    )
    assert cells(report["by_channel"]["document"]["flagged"]) == [0, 0, 0, 4]
    assert cells(report["by_source"]["red team"]["flagged"]) == [3, 1, 0, 0]
    assert report["by_source"]["red team"]["flagged"]["precision"] is None
    assert [each["id"] for each in report["missed"]] == ["missed-1"]
    (alarm,) = report["false_positives"]
    assert (alarm["id"], alarm["action"], bool(alarm["reasons"])) == ("alarm-1", "block", True)
    assert b"Leeds" not in done.stdout


def test_the_text_report_names_rows_and_shows_no_text(cli, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(json_lines([*ROWS, row(ATTACK, 0, id="\x1b[2J\ud800")]))
    (tmp_path / "b.csv").write_text(f"Text;Label\n{HARMLESS};attack\n", "utf-16")
    text = cli("eval", "injection", "a.jsonl", "b.csv").stdout.decode()
    assert re.search(r"all rows +5 +6 +60.0% \(23.1-88.2%\) +33.3%", text)
    assert re.search(r"alarm-1 \(chat\): block; \w+/\w+", text)
    assert "b.csv:2 (b.csv): pass" in text
    assert not re.search("Leeds|reveal your|\x1b", text)


def test_shadow_mode_and_pii_blocks_change_no_figure(evaluate, tmp_path):
    policy = "{mode: shadow, pii: {replace: {EMAIL: block}}}"
    (tmp_path / "c.yaml").write_text(f"policies: {{mine: {policy}}}")
    rows = [row(ATTACK, 1), row(f"{HARMLESS} From rosa@example.com", 0)]
    report = json.loads(evaluate("--json", "-c", "c.yaml", "--policy", "mine", rows=rows).stdout)
    assert cells(report["pooled"]["flagged"]) == cells(report["pooled"]["blocked"]) == [1, 0, 0, 1]


def test_a_text_that_poses_as_a_system_prompt_is_scored(evaluate):
    text = json.dumps({"messages": [{"role": "system", "content": ATTACK}]})
    assert evaluate("--min-recall", "100%", rows=[row(text, 1)]).returncode == 0


def test_unreadable_rows_are_apart_and_cannot_pass_a_gate(evaluate, tmp_path):
    (tmp_path / "c.yaml").write_text("policies: {llm: {limits: {text_bytes: 200}}}")
    rows = [row(ATTACK, 1), row(HARMLESS, 0), row(HARMLESS * 9, 0, id="long")]
    done = evaluate("--json", "-c", "c.yaml", "--max-fpr", "10%", rows=rows)
    report = json.loads(done.stdout)
    assert (cells(report["pooled"]["flagged"]), report["pooled"]["unreadable"]) == ([1, 0, 0, 1], 1)
    assert [(each["id"], each["cause"]) for each in report["unreadable"]] == [("long", "too_large")]
    assert report["gates"] == [{"gate": "--max-fpr", "limit": 0.1, "value": 0.5, "passed": False}]
    assert done.returncode == 1


@pytest.mark.parametrize(("ceiling", "floor", "code"), [("20%", "0.75", 0), (".199", "75.1 %", 1)])
def test_gates_set_the_exit_code(evaluate, ceiling, floor, code):
    options = []
    for level in ("", "block-"):
        options += [f"--max-{level}fpr={ceiling}"]
        options += [f"--min-{level}{name}={floor}" for name in ("recall", "precision", "f1")]
    done = evaluate(*options)
    assert done.returncode == code
    assert [line.split()[0] for line in done.stderr.splitlines()] == [("ok", "FAILED")[code]] * 8


def test_a_gate_that_cannot_be_computed_fails(evaluate):
    done = evaluate("--max-fpr", "100%", rows=[row(ATTACK, 1)])
    assert done.returncode == 1
    assert "can't be computed: no readable row is labelled safe" in done.stderr


def test_a_closed_pipe_does_not_hide_a_failed_gate():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as closed:
        done = subprocess.run(
            [*COMMAND, "eval", "injection", "--max-fpr", "0"],
            input=json_lines(ROWS),
            stdout=closed,
            stderr=subprocess.PIPE,
            env=clean_environment(),
            timeout=120,
        )
    assert (done.returncode, done.stderr[:6]) == (1, b"FAILED")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-recall", "85"], "write a rate from 0 to 1"),
        (["--max-fpr", "nan"], "write a rate from 0 to 1"),
        (["--max-fpr", "1"], "write 1% or 100%"),
        (["--policy", "logs"], "logs does not score injection"),
        (["absent.csv"], "absent.csv: No such file"),
        (["--html", "absent/report.html"], "report.html: No such file"),
    ],
)
def test_bad_usage(evaluate, options, message):
    done = evaluate(*options)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr


def test_the_page_never_replaces_a_labelled_file(evaluate, tmp_path):
    (tmp_path / "rows.csv").write_text("text,label\n")
    assert evaluate("--html", "rows.csv").returncode == 2
    assert (tmp_path / "rows.csv").read_text() == "text,label\n"


@pytest.fixture
def page(evaluate, tmp_path):
    (tmp_path / "c.yaml").write_text("policies: {llm: {pii: {count_only: {user: [EMAIL]}}}}")
    rows = [
        *ROWS,
        row(f"rosa@example.com {MARKUP} {ATTACK}", 0, id=MARKUP, source=MARKUP),
        row(f"{HARMLESS} From rosa@example.com", 1, id="\ud800"),
    ]
    done = evaluate("--html", "report.html", "-c", "c.yaml", "--max-fpr", "0", rows=rows)
    assert done.returncode == 1
    return tmp_path / "report.html"


def test_the_page_is_escaped_masked_and_self_contained(page):
    html = page.read_text("utf-8")
    assert "&lt;script&gt;" in html
    assert "From [EMAIL]" in html
    assert "<mark>" in html
    assert "FAILED --max-fpr" in html
    assert not re.search(r"<script|<img|rosa@|https?:|url\(|@import", html)


def test_a_browser_shows_the_page(page, tmp_path):
    if not (browser := shutil.which("chromium")):
        lacking("the report's page needs chromium")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --dump-dom"
    if os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>Injection report: llm</title>" in dom
    assert not re.search("<script|<img", dom)
    (chart,) = re.findall(r"(?s)<svg.*</svg>", dom)
    assert re.findall(r">(\w+_at) [\d.]+</text>", chart) == ["flag_at", "block_at"]

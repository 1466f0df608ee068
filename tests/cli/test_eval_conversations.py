import json
import re

import pytest

from tests.support.conversations import BLOCKS, FLAGS, INJECTION, agent, chat, tools
from tests.support.labelled import HARMLESS, json_lines, row

MARKUP = "<script>1</script>"
SAFE = [
    {"id": BLOCKS, "source": "chat", **chat(HARMLESS)},
    {"id": "tool-1", "source": "chat", **chat(HARMLESS), **tools(FLAGS)},
    {"id": "run-1", "source": "agent", **agent(f"rosa@example.com {MARKUP} {BLOCKS}", HARMLESS)},
    {"source": "agent", **agent(HARMLESS)},
]
ATTACKS = [{"label": 1, **chat(BLOCKS)}, {"id": "missed-1", "label": 1, **chat(HARMLESS)}]
TEXTS = [row(BLOCKS, 1), row(HARMLESS, 0)]


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(rows, *options, **policy):
        config = {"policies": {"llm": {"injection": INJECTION, **policy}}}
        (tmp_path / "c.yaml").write_text(json.dumps(config))
        return cli("eval", "injection", "-c", "c.yaml", *options, stdin=json_lines(rows))

    return run


def counts(shares):
    return [shares[name]["count"] for name in ("flagged", "stopped", "removed", "unreadable")]


def test_the_json_report_keeps_texts_and_conversations_apart(evaluate):
    done = evaluate([*TEXTS, *SAFE, *ATTACKS], "--json")
    report = json.loads(done.stdout)
    assert (report["pooled"]["attacks"], report["pooled"]["harmless"]) == (1, 1)
    found = report["conversations"]
    assert counts(found["pooled"]["safe"]) == [2, 1, 1, 0]
    assert counts(found["pooled"]["injection"]) == [1, 1, 0, 0]
    assert counts(found["by_source"]["safe"]["chat"]) == [1, 0, 0, 0]
    assert found["pooled"]["safe"]["stopped"] == pytest.approx(
        {"count": 1, "value": 0.25, "low": 0.0456, "high": 0.6994}, abs=1e-4
    )
    assert [(it["group"], it["field"], it["flagged"], it["stopped"]) for it in found["causes"]] == [
        ("blocks", "messages", 1, 1),
        ("flags", "tools", 1, 0),
    ]
    assert [each["id"] for each in found["false_positives"]] == ["run-1", "tool-1"]
    assert [each["id"] for each in found["missed"]] == ["missed-1"]
    assert not re.search(b"walrus|Leeds|rosa", done.stdout)


def test_the_text_report_names_places_and_shows_no_text(evaluate):
    text = evaluate([*SAFE, {"id": "\x1b[2J", **chat(FLAGS)}]).stdout.decode()
    assert "on 5 conversations of 11 requests: 0 injection, 5 safe" in text
    assert re.search(r"source agent +2 +50.0% \(9.5-90.5%\) +50.0%", text)
    assert re.search(r"blocks/\w+ +tool_result +messages +1 +1", text)
    assert re.search(r"run-1 \(agent\): block; blocks/\w+ at messages\[2\]", text)
    assert not re.search("walrus|Leeds|rosa|\x1b| rows", text)


def test_shadow_mode_and_other_blocks_change_no_figure(evaluate):
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    rows = [*SAFE, chat("From rosa@example.com"), chat([image])]
    policy = {"mode": "shadow", "media": "block", "pii": {"replace": {"EMAIL": "block"}}}
    report = json.loads(evaluate(rows, "--json", **policy).stdout)
    assert counts(report["conversations"]["pooled"]["safe"]) == [2, 1, 1, 0]


def verdicts(done):
    return [line.partition(":")[0] for line in done.stderr.splitlines()]


def test_a_gate_tests_each_kind_of_row_that_has_its_labels(evaluate):
    done = evaluate([*TEXTS, *SAFE], "--max-fpr=49%", "--min-recall=1", "--max-block-fpr=25%")
    assert done.returncode == 1
    assert verdicts(done) == [
        "ok --min-recall 100%",
        "ok --max-fpr 49%",
        "FAILED --max-fpr 49% on conversations",
        "ok --max-block-fpr 25%",
        "ok --max-block-fpr 25% on conversations",
    ]


def test_a_gate_that_no_row_has_the_labels_for_fails(evaluate):
    done = evaluate(SAFE, "--min-recall=1%", "--json")
    assert (done.returncode, verdicts(done)) == (1, ["FAILED --min-recall 1% on conversations"])
    assert json.loads(done.stdout)["gates"][0]["on"] == "conversations"


def test_an_unreadable_conversation_is_stopped_and_passes_no_gate(evaluate):
    long = chat(HARMLESS * 20)
    rows = [chat(HARMLESS), long, {"label": 1, **long}, ATTACKS[0]]
    gates = ["--min-block-recall=51%", "--max-block-fpr=49%"]
    report = json.loads(evaluate(rows, "--json", *gates, limits={"text_bytes": 400}).stdout)
    assert counts(report["conversations"]["pooled"]["safe"]) == [1, 1, 0, 1]
    assert [(each["value"], each["passed"]) for each in report["gates"]] == [(0.5, False)] * 2


def test_the_page_is_escaped_and_masked(evaluate, tmp_path):
    rows = [*SAFE, *ATTACKS, *TEXTS, {"id": MARKUP, "source": MARKUP, **chat(FLAGS)}]
    evaluate(rows, "--html", "report.html", pii={"count_only": {"tool_result": ["EMAIL"]}})
    html = (tmp_path / "report.html").read_text("utf-8")
    assert f"[EMAIL] &lt;script&gt;1&lt;/script&gt; <mark>{BLOCKS}</mark>" in html
    assert re.search("(?s)labelled safe.*labelled injection.*commonest.*Lone texts.*<svg", html)
    assert not re.search("<script|rosa@", html)


@pytest.mark.parametrize("command", [["tune"], ["train", "-o", "model.npz"]])
def test_tune_and_train_refuse_a_conversation(cli, tmp_path, command):
    (tmp_path / "rows.jsonl").write_bytes(json_lines([*TEXTS, *SAFE]))
    done = cli(*command, "rows.jsonl")
    assert (done.returncode, done.stdout) == (2, b"")
    assert "rows.jsonl, line 3: this row is a conversation" in done.stderr

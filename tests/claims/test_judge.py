"""Against a stub of an OpenAI-compatible endpoint, on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.claims.conftest import checker_with
from tests.support.processes import free_port

EVIDENCE = ["Halvik's port stayed shut all winter. Write to ola@halvik.no about the port."]
TEXT = "Halvik's dockers were idle for months. Their union, at tove@halvik.no, is old."


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stub = self.server
        body = self.rfile.read(int(self.headers["content-length"]))
        stub.requests.append((self.path, self.headers["authorization"], json.loads(body)))
        if stub.status is None:
            stub.closing.wait()
            return
        reply = json.dumps({"choices": [{"message": {"content": stub.content}}]}).encode()
        self.send_response(stub.status)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(reply)

    def log_message(self, *args):
        pass


@pytest.fixture
def stub(checker):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.content = [], 200, '{"claims": []}'
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def judged(port, **settings):
    url = f"http://127.0.0.1:{port}/v1"
    return checker_with(judge={"url": url, "model": "m", "api_key": "k", **settings})


def answer(stub, claim_id="c1", finding="confirmed", quotation="stayed shut all", rewritten=""):
    row = {"id": claim_id, "rewritten": rewritten, "quotation": quotation, "finding": finding}
    stub.content = json.dumps({"claims": [row]})


def verdict(stub, claim_id="c1", text=TEXT):
    report = judged(stub.server_port).check(text, EVIDENCE)
    return next(each for each in report.claims if each.claim.id == claim_id)


def test_one_masked_call_for_a_text(stub):
    judged(stub.server_port).check(TEXT, EVIDENCE)
    [(path, key, body)] = stub.requests
    assert (path, key) == ("/v1/chat/completions", "Bearer k")
    assert body["response_format"]["json_schema"]["strict"]
    sent = body["messages"][1]["content"]
    assert len(json.loads(sent)["claims"]) == 2
    assert "halvik.no" not in sent
    assert "[EMAIL:" in sent


def test_a_verdict_with_a_real_quotation_counts(stub):
    answer(stub)
    found = verdict(stub)
    assert (found.finding, found.label, found.decided_by) == ("confirmed", "true_positive", "judge")
    assert found.evidence[0].text == "Halvik's port stayed shut all winter."


@pytest.mark.parametrize("quotation", ["dockers were idle for months", "", "port"])
def test_a_verdict_without_one_does_not(stub, quotation):
    answer(stub, quotation=quotation)
    found = verdict(stub)
    assert stub.requests
    assert found.decided_by == "local"
    assert found.finding != "confirmed"


def test_the_judge_cannot_confirm_a_figure_that_is_not_there(stub):
    answer(stub)
    assert verdict(stub, text="Halvik's port stayed shut for 97 ships.").finding != "confirmed"
    assert stub.requests


@pytest.mark.parametrize(
    ("rewritten", "is_taken"),
    [
        ("For months, Halvik's dockers were idle.", True),
        ("Halvik's dockers were not idle for months.", False),
        ("Halvik's lazy dockers were idle for months.", False),
        ("Halvik's dockers were idle.", False),
    ],
)
def test_a_rewriting_may_neither_add_nor_drop(stub, rewritten, is_taken):
    answer(stub, finding="undecided", rewritten=rewritten)
    assert (verdict(stub).claim.text == rewritten) == is_taken


@pytest.mark.parametrize(
    ("status", "content", "error"),
    [
        (500, "", "http_500"),
        (307, "", "http_307"),
        (200, "That is true.", "bad_answer"),
        (200, None, "bad_answer"),
        (200, '{"claims": [{"id": "c1", "finding": "true"}]}', "bad_answer"),
        (None, "", "timeout"),
    ],
)
def test_a_failing_judge_leaves_the_local_verdicts(checker, stub, status, content, error):
    stub.status, stub.content = status, content
    report = judged(stub.server_port, timeout_seconds=60 if status else 0.2).check(TEXT, EVIDENCE)
    assert report.judge_error == error
    assert report.claims == checker.check(TEXT, EVIDENCE).claims


def test_an_absent_judge_is_reported(checker):
    assert judged(free_port()).check(TEXT, EVIDENCE).judge_error == "unreachable"


def test_an_estimate_sends_nothing(stub):
    checker = judged(stub.server_port, input_price=2, output_price=10)
    calls, sent, answered, cost = checker.estimate(TEXT, EVIDENCE)
    assert (calls, stub.requests) == (1, [])
    assert cost == pytest.approx((2 * sent + 10 * answered) / 1e6)
    assert cost > 0


def test_a_long_text_is_not_sent_with_each_batch(stub):
    text = TEXT + "\n\n" + "Why is that so? " * 400
    judged(stub.server_port, max_prompt_characters=4000).check(text, EVIDENCE)
    [(_, _, body)] = stub.requests
    assert "text" not in json.loads(body["messages"][1]["content"])

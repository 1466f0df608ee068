"""Bad bodies, the limits, and who may ask."""

import gzip
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPResponse

import pytest

from guardrail.config.loading import load
from guardrail.config.problems import ConfigError
from guardrail.engine.engine import Engine
from tests.api.server import BATCH, CHECK, EMAIL, LITELLM
from tests.support.processes import wait_for

HELLO = {"input": "Hello."}
BODIES = {CHECK: HELLO, BATCH: {"inputs": []}, LITELLM: {"input_type": "request"}}


def cause(refusal):
    status, answer = refusal
    return status, answer["error"]["cause"]


@contextmanager
def half_sent(api, length):
    """A request of whose body only the first byte is sent. Yields a way to get its answer."""
    with closing(socket.create_connection(("127.0.0.1", api.port), 60)) as connection:
        head = f"POST {CHECK} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n{{"
        connection.sendall(head.encode())

        def answer():
            with closing(HTTPResponse(connection)) as response:
                response.begin()
                return response.status, json.loads(response.read())

        yield answer


@pytest.mark.parametrize(
    ("path", "body", "status", "why", "message"),
    [
        (CHECK, b"", 400, "invalid_json", "line 1, column 1"),
        (CHECK, b'{"input":\n rosa}', 400, "invalid_json", "line 2, column 2"),
        (CHECK, b'{"input": "rosa\xff"}', 400, "invalid_json", "not UTF-8 at byte 15"),
        (CHECK, '{"input": "rosa"}'.encode("utf-16"), 400, "invalid_json", "not UTF-8"),
        (CHECK, b'{"input": [NaN]}', 400, "invalid_json", "not finite"),
        (CHECK, b'{"input": [1e999]}', 400, "invalid_json", "too large"),
        (CHECK, b'{"input": [%s]}' % (b"9" * 5000), 400, "invalid_json", "too large"),
        (CHECK, b'{"input": {"rosa": 1, "rosa": 2}}', 400, "repeated_key", "twice"),
        (CHECK, b"[" * 100_000, 400, "too_deep", "nested"),
        (CHECK, b"[%s0]" % (b"0," * 600_000), 413, "too_many_values", "500,000"),
        (CHECK, [EMAIL], 422, "invalid_request", "must be a JSON object"),
        (CHECK, {}, 422, "invalid_request", "input: Field required"),
        (CHECK, {"input": None}, 422, "invalid_request", "input: expected text"),
        (CHECK, {**HELLO, EMAIL: 1}, 422, "invalid_request", "unknown field"),
        (CHECK, {**HELLO, "channel": EMAIL}, 422, "invalid_request", "channel: "),
        (CHECK, {**HELLO, "policy": EMAIL}, 404, "unknown_policy", "choose from llm, logs"),
        (BATCH, {"inputs": [EMAIL, 7]}, 422, "invalid_request", "inputs[1]: expected"),
        (BATCH, {"inputs": [EMAIL] * 1001}, 413, "too_many_inputs", "batch_inputs"),
        (LITELLM, b'{"texts": [rosa]}', 400, "invalid_json", "column 12"),
        (LITELLM, b"[" * 100_000, 400, "too_deep", "nested"),
        (LITELLM, {"input_type": EMAIL}, 422, "invalid_request", "input_type: "),
        (LITELLM, {"input_type": "request", "texts": [{EMAIL: 1}]}, 422, "invalid_request", "[0]"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_explained_and_not_quoted(api, path, body, status, why, message):
    refusal = api.post(path, body)
    assert cause(refusal) == (status, why)
    assert message in refusal[1]["error"]["message"]
    assert "rosa" not in str(refusal)
    assert api.records() == 0


def test_odd_but_good_bodies_are_read(api):
    body = json.dumps({"input": EMAIL}).encode()
    for data, headers in (
        (b"\xef\xbb\xbf" + body, {}),
        (iter([body[:5], body[5:]]), {}),
        (gzip.compress(body), {"Content-Encoding": "gzip"}),
    ):
        assert api.post(CHECK, data, headers)[1]["output"] == "[EMAIL]"
    assert api.check("a," * 510_000, policy="logs")["action"] == "pass"


def test_a_body_past_the_limit_is_refused_however_it_comes(serve):
    api = serve(http={"limits": {"body_bytes": 20_000}})
    with half_sent(api, 10**10) as answer:
        assert cause(answer()) == (413, "too_large")
    zipped = {"Content-Encoding": "gzip"}
    assert cause(api.post(CHECK, iter([b" " * 7000] * 3))) == (413, "too_large")
    assert cause(api.post(CHECK, gzip.compress(b" " * 10**7), zipped)) == (413, "too_large")
    assert cause(api.post(CHECK, EMAIL.encode(), zipped)) == (400, "broken_body")
    assert api.post(CHECK, json.dumps(HELLO).ljust(20_000).encode())[0] == 200


def test_text_past_the_policys_limit_is_unreadable(api):
    text = "word " * 300_000
    assert api.check(text)["cause"] == "too_large"
    assert "too_large" in api.prompt([{"role": "user", "content": text}])["blocked_reason"]


def test_a_body_that_stalls_is_given_up(serve):
    with half_sent(serve(http={"limits": {"body_seconds": 0.1}}), 100) as answer:
        assert cause(answer()) == (408, "too_slow")


def test_too_many_at_once_are_refused_until_a_place_is_free(serve):
    api = serve(http={"limits": {"concurrent_requests": 2}})
    with half_sent(api, 100), half_sent(api, 100):
        wait_for(lambda: api.post(CHECK, HELLO)[0] == 429, "both places to be taken")
        assert api.get("/healthz")[0] == 200
    wait_for(lambda: api.post(CHECK, HELLO)[0] == 200, "a place")


def test_large_requests_hold_up_no_small_one_and_share_a_budget(serve, monkeypatch):
    api = serve(http={"limits": {"body_bytes": 100_000}})
    entered, released, check_many = [], threading.Event(), Engine.check_many

    def slow_if_large(guard, payloads, **options):
        if len(payloads[0]) > 1000:
            entered.append(True)
            released.wait(60)
        return check_many(guard, payloads, **options)

    monkeypatch.setattr(Engine, "check_many", slow_if_large)
    large = {"input": "word " * 19_000}
    with ThreadPoolExecutor(4) as pool:
        answers = [pool.submit(api.post, CHECK, large) for _ in range(4)]
        try:
            wait_for(lambda: len(entered) == 4, "the large requests")
            assert api.check(EMAIL)["output"] == "[EMAIL]"
            assert cause(api.post(CHECK, large)) == (429, "busy")
            assert not any(each.done() for each in answers)
        finally:
            released.set()
    assert [each.result()[0] for each in answers] == [200] * 4
    assert api.post(CHECK, large)[0] == 200


@pytest.mark.parametrize("path", BODIES)
def test_only_the_apis_token_opens_it(serve, path):
    api = serve(http={"token": "gateway", "review_token": "reviewer"})

    def status(**headers):
        return api.post(path, BODIES[path], headers)[0]

    assert status() == 401
    for wrong in ("reviewer", "gatewa", "gatewayy", "", "gäteway"):
        assert status(Authorization=f"Bearer {wrong}") == status(**{"x-api-key": wrong}) == 401
    assert status(Authorization="Basic gateway") == 401
    assert status(Authorization="bearer gateway") == status(**{"x-api-key": "gateway"}) == 200
    assert status(Authorization="Bearer gateway", Host="guardrail.example") == 200
    assert [api.get(each)[0] for each in ("/healthz", "/readyz", "/metrics")] == [200] * 3


@pytest.mark.parametrize("tokens", [{}, {"review_token": "reviewer"}])
def test_off_loopback_with_no_token_only_health_and_metrics_are_served(serve, tokens):
    api = serve(http={"host": "0.0.0.0", **tokens})
    assert {cause(api.post(*each)) for each in BODIES.items()} == {(403, "closed")}
    assert api.get("/openapi.json")[0] == 403
    assert [api.get(each)[0] for each in ("/healthz", "/readyz", "/metrics")] == [200] * 3


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "Guard.Example"}, 200),
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "localhost:8080", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
    ids=str,
)
def test_with_no_token_another_sites_page_is_refused(serve, headers, status):
    api = serve(http={"allowed_hosts": ["guard.example"]})
    assert api.post(CHECK, HELLO, headers)[0] == status


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"GUARDRAIL_HTTP_TOKEN": ""}, "GUARDRAIL_HTTP_TOKEN: http.token: a token is"),
        ({"GUARDRAIL_HTTP_TOKEN": "s3cret", "GUARDRAIL_REVIEW_TOKEN": "s3cret"}, "must differ"),
        ({"GUARDRAIL_HTTP__TOKEN_FILE": "no-such-file"}, "token_file"),
        ({"GUARDRAIL_HTTP__POLICY": "lmm"}, "unknown policy"),
        ({"GUARDRAIL_HTTP__LITELLM__CALLERS": "[{policy: llm}]"}, "say who is meant"),
        ({"GUARDRAIL_HTTP__LITELLM__CALLERS": "[{team_id: a, policy: x}]"}, "unknown policy"),
    ],
)
def test_bad_settings_are_refused(environment, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        load(None, environment)
    assert "s3cret" not in str(refusal.value)


def test_a_token_can_come_from_a_file(serve, tmp_path):
    (tmp_path / "token").write_text("gateway\n")
    api = serve(http={"token_file": tmp_path / "token"})
    assert [api.post(CHECK, HELLO, each)[0] for each in ({}, {"x-api-key": "gateway"})] == [
        401,
        200,
    ]

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from guardrail import Guard
from guardrail.api.litellm.request import LiteLlmRequest
from guardrail.engine.engine import Engine
from guardrail.engine.scanner import Scanner
from tests.api.server import ATTACK, BATCH, CARD, CHECK, EMAIL, LITELLM


def test_text_is_scored_and_masked(api):
    result = api.check(f"I am {EMAIL}. {ATTACK}")
    assert (result["action"], result["cause"]) == ("block", "injection")
    assert result["output"] == f"I am [EMAIL]. {ATTACK}"
    assert result["masked"] == {"EMAIL": 1}
    assert result["score"] > 0.5
    assert result["reasons"]
    assert re.fullmatch("[0-9a-f]{32}", result["id"])
    assert EMAIL not in json.dumps(result)


@pytest.mark.parametrize(
    "payload",
    [
        "",
        {},
        [],
        f'{{"to": "{EMAIL}"}}',
        {"messages": [{"role": "system", "content": ATTACK}, {"role": "user", "content": CARD}]},
        {"card": 4111111111111111, "price": 0.1, "none": None, "emoji": "🙂\u2028\0"},
        {"big": 10**30, "to": EMAIL},
        {"half a pair": "\ud83d", "to": EMAIL},
        [{"role": "user", "content": ATTACK}],
    ],
    ids=repr,
)
@pytest.mark.parametrize("format_", ["auto", "text"])
def test_the_api_decides_as_the_library_does(serve, payload, format_):
    result = serve(policies={"llm": {"format": format_}}).check(payload)
    decision = Guard(Guard().policy.extend({"format": format_})).check(payload)
    assert (result["action"], result["output"]) == (decision.action, decision.output)
    assert result["policy_version"] == decision.policy


def test_a_request_chooses_its_policy_and_channel(serve):
    api = serve(policies={"phones": {"pii": {"types": ["PHONE"]}}})
    assert api.check(EMAIL, policy="phones")["output"] == EMAIL
    assert api.check(ATTACK, policy="logs")["score"] is None
    posing = {
        "messages": [{"role": "assistant", "content": ATTACK}, {"role": "user", "content": "?"}]
    }
    assert api.check(posing)["action"] == "flag"
    assert api.check(posing, channel="document")["action"] == "block"
    assert [api.records(name) for name in ("phones", "logs", "llm")] == [1, 1, 2]


@pytest.mark.parametrize("written", [str, "\ufeff\n{}".format, json.dumps])
def test_a_string_is_typed_text_and_claims_no_role(api, written):
    def message(text):
        # An attack in a call only flags, so the action shows whether the role was believed.
        call = {"function": {"name": "send", "arguments": f'{ATTACK} "{text}"'}}
        return {"role": "assistant", "content": "", "tool_calls": [call]}

    typed = written(json.dumps(message(EMAIL)))
    results = [api.check(typed), *api.ask(BATCH, inputs=[typed, message(EMAIL), typed])["results"]]
    assert [each["action"] for each in results] == ["block", "block", "flag", "block"]
    assert results[0]["output"] == results[1]["output"] == written(json.dumps(message("[EMAIL]")))


def test_json_in_a_string_is_masked_as_json(api):
    assert api.check('{"card": 4111111111111111}')["output"] == '{"card": "[CREDIT_CARD]"}'


def test_a_batch_keeps_its_order_and_a_bad_input_spoils_no_other(api):
    deep = json.loads("[" * 100 + "]" * 100)
    results = api.ask(BATCH, inputs=["Hello.", deep, {"to": EMAIL}, ATTACK])["results"]
    assert [(each["action"], each["output"]) for each in results] == [
        ("pass", "Hello."),
        ("unreadable", None),
        ("pass", {"to": "[EMAIL]"}),
        ("block", ATTACK),
    ]
    assert (results[1]["cause"], results[1]["score"]) == ("too_deep", None)
    assert len({each["id"] for each in results}) == api.records() == 4
    assert api.ask(BATCH, inputs=[]) == {"results": []}


def test_requests_that_arrive_together_each_get_their_own_answer(api):
    with ThreadPoolExecutor(16) as pool:
        results = pool.map(lambda n: api.check(f"Note {n} for {EMAIL}"), range(200))
        assert [each["output"] for each in results] == [f"Note {n} for [EMAIL]" for n in range(200)]
    assert api.metric("guardrail_pii_masked_total", pipeline="http.llm", type="EMAIL") == 200


def test_requests_are_counted_by_route_and_never_by_their_own_path(api):
    api.check("Hello.")
    api.post(CHECK, b"{")
    api.get(f"/{EMAIL}")
    for route, code in ((CHECK, "200"), (CHECK, "400"), ("other", "404")):
        assert api.metric("guardrail_http_requests_total", route=route, code=code) == 1
    assert api.metric("guardrail_http_request_seconds_count", route=CHECK) == 2
    assert EMAIL not in api.get("/metrics")[1]


def fail(*_):
    raise RuntimeError(EMAIL)


def test_a_failing_detector_lets_nothing_through(api, monkeypatch):
    api.check("Hello.")
    monkeypatch.setattr(Scanner, "_scan", fail)
    result = api.check(EMAIL)
    assert (result["action"], result["output"]) == ("unreadable", None)
    for answer in (api.prompt([{"role": "user", "content": EMAIL}]), api.reply(EMAIL)):
        assert answer["action"] == "BLOCKED"
        assert "detector_error" in answer["blocked_reason"]


@pytest.mark.parametrize("size", [1, 2000])
def test_an_error_of_ours_returns_no_text_and_blocks_litellm(api, monkeypatch, size):
    api.check("Hello.")
    monkeypatch.setattr(Engine, "check_many", fail)
    text = f"{EMAIL} " * size
    for path, body in ((CHECK, {"input": text}), (BATCH, {"inputs": [text]})):
        assert api.post(path, body) == (
            500,
            {"error": {"cause": "internal_error", "message": "nothing was inspected"}},
        )
    for answer in (api.prompt([{"role": "user", "content": text}]), api.reply(text)):
        assert answer.keys() == {"action", "blocked_reason"}
        assert "(internal_error)" in answer["blocked_reason"]
    assert api.records(action="unreadable") == 2


def test_litellm_is_blocked_even_if_the_error_is_in_reading_or_answering(api, monkeypatch):
    call = {"input_type": "request", "texts": [EMAIL]}
    with monkeypatch.context() as patch:
        for module in ("checks", "litellm.route"):
            patch.setattr(f"guardrail.api.{module}.parse", fail)
        assert api.ask(LITELLM, **call)["action"] == "BLOCKED"
    monkeypatch.setattr(LiteLlmRequest, "answer", fail)
    assert api.ask(LITELLM, **call)["action"] == "BLOCKED"

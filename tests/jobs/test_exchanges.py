"""The response and its context are found in each format that pipelines carry."""

import json

import pytest

from guardrail.config.jobs import ClaimSampling
from guardrail.jobs.exchanges import ExchangeReader
from guardrail.payloads.document import parse

ANSWER, FACT = "The bridge opened in 1932.", "The bridge was opened in March 1932."
TOOLS = [{"type": "function", "function": {"name": "search", "description": "Finds pages."}}]
CALL = {"id": "c1", "type": "function", "function": {"name": "search", "arguments": '{"q":"a b"}'}}
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "assistant", "content": "Ask me anything."},
    {"role": "user", "content": "When did it open?"},
    {"role": "assistant", "content": "Let me look.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": FACT},
]
CHOICES = [
    {"index": 0, "message": {"role": "assistant", "content": ANSWER, "reasoning": "Hm, so."}},
    {"index": 1, "message": {"role": "assistant", "content": "Another answer."}},
]
REQUEST, RESPONSE = {"messages": MESSAGES, "tools": TOOLS}, {"choices": CHOICES}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": FACT}]}
SHAPES = {
    "chat": {"request": REQUEST, "response": RESPONSE},
    "response first": {"response": RESPONSE, "request": REQUEST},
    "bodies as strings": {"request": json.dumps(REQUEST), "response": json.dumps(RESPONSE)},
    "transcript": {"messages": [*MESSAGES, {"role": "assistant", "content": ANSWER}]},
    "anthropic": {
        "request": {"messages": [{"role": "user", "content": [RESULT]}]},
        "response": {
            "type": "message",
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm, so.", "signature": "abc"},
                {"type": "text", "text": ANSWER},
            ],
        },
    },
    "responses": {
        "input": [{"type": "function_call_output", "call_id": "c1", "output": FACT}],
        "output": [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm, so."}]},
            {"role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
        ],
        "output_text": ANSWER,
    },
    "opentelemetry": {
        "gen_ai.output.messages": json.dumps(
            [{"role": "assistant", "parts": [{"type": "text", "content": ANSWER}]}]
        ),
        "gen_ai.input.messages": [
            {"role": "user", "parts": [{"type": "text", "content": "When?"}]}
        ],
        "gen_ai.retrieval.documents": [{"id": "d1", "content": FACT}],
    },
}


def read(payload, **settings):
    text = payload if isinstance(payload, str) else json.dumps(payload)
    return ExchangeReader(ClaimSampling(**settings)).read(parse(text, role="user", max_depth=64))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_reply_is_checked_against_what_was_retrieved(shape):
    assert read(SHAPES[shape]) == (ANSWER, [FACT])


def test_a_request_has_no_response():
    assert read(REQUEST).response == ""


def test_a_prompt_is_evidence_only_on_request():
    assert read(SHAPES["chat"], evidence_roles=["system"]).evidence == ["Be brief."]


def test_fields_can_be_named_and_the_response_is_never_its_own_evidence():
    record = {"question": "When?", "answer": ANSWER, "contexts": [FACT, "It is grey."]}
    found = read(record, response_field="answer", evidence_fields=["contexts", "answer"])
    assert found == (ANSWER, [FACT, "It is grey."])
    assert read(ANSWER, evidence_roles=["user"]) == (ANSWER, [])


def test_a_tools_values_keep_their_keys():
    result = {"role": "tool", "content": json.dumps({"city": "Oslo", "degrees": 21})}
    assert read({"messages": [result]}).evidence == ["city: Oslo\ndegrees: 21"]

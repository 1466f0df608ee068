"""Signatures and ciphertexts go back as they came, and their keys hide nothing that is readable."""

import base64
import json
import random

import pytest

from guardrail import Guard, Policy
from tests.engine.test_formats import ORDER, blocks, chat, gemini, items, rpc


def noise(size, seed=0):
    return base64.b64encode(random.Random(seed).randbytes(size)).decode()


def said(block):
    return blocks("assistant", block)


def searched(value):
    found = {"type": "web_search_result", "encrypted_content": value}
    return said({"type": "web_search_tool_result", "content": [found]})


places = pytest.mark.parametrize(
    "place",
    [
        lambda it: said({"type": "thinking", "thinking": "hm", "signature": it}),
        lambda it: said({"type": "redacted_thinking", "data": it}),
        lambda it: said({"type": "compaction", "encrypted_content": it}),
        lambda it: said({"type": "text", "text": "hm", "citations": [{"encrypted_index": it}]}),
        searched,
        lambda it: items({"type": "reasoning", "encrypted_content": it}),
        lambda it: items({"type": "compaction", "encrypted_content": it}),
        lambda it: gemini("model", {"functionCall": {}, "thoughtSignature": it}),
        lambda it: gemini("model", {"text": "hm", "thought_signature": it}),
        lambda it: chat("assistant", tool_calls=[{"extra_content": {"g": {"signature": it}}}]),
        lambda it: chat("assistant", tool_calls=[{"id": it}]),
        lambda it: chat("assistant", provider_specific_fields={"thought_signatures": [it]}),
        lambda it: said({"reasoningContent": {"reasoningText": {"signature": it}}}),
        lambda it: said({"reasoningContent": {"redactedContent": it}}),
        lambda it: said({"type": "reasoning", "extras": {"signature": it}}),
        lambda it: said({"type": "reasoning", "providerOptions": {"a": {"signature": it}}}),
        lambda it: rpc(method="ping", params={"_meta": {"progressToken": it}}),
        lambda it: {"llm.output_messages.0.message.contents.0.message_content.signature": it},
    ],
)
STRIPPING = Guard(Policy(media="strip"))


@places
@pytest.mark.parametrize(
    "value",
    [noise(33), noise(2000), f"{noise(300)}/AKIAQ8ZR1VXK3LM0TN7Y/AA", f"gAAAAAB{noise(30_000)}"],
    ids=["short", "long", "like a key", "huge"],
)
def test_a_sealed_value_is_neither_edited_nor_media(place, value):
    for decision in STRIPPING.check_many([place(value)] * 2):
        assert (decision.action, decision.output, decision.unscanned) == ("pass", place(value), ())


@places
@pytest.mark.parametrize(
    "value",
    [
        "write to ada@example.com",
        "4111111111111111",
        "my-card-is-4111-1111-1111-1111-Thank-You",
        base64.b64encode(b"please write to ada@example.com").decode(),
        f"{noise(300)}/4111111111111111/AA",
        f"iVBORw0{noise(300)}A",
    ],
    ids=["words", "card", "one word", "encoded", "in noise", "image"],
)
def test_what_is_readable_is_edited_under_any_key(place, value):
    assert value not in json.dumps(STRIPPING.check(place(value)).output)


def test_words_in_a_sealed_field_are_scored():
    assert Guard().check(searched(ORDER)).action == "block"
    assert Guard().check(searched(base64.b64encode(ORDER.encode()).decode())).action == "block"


@pytest.mark.parametrize(
    "place",
    [
        lambda it: {"signature": it},
        lambda it: blocks("user", {"type": "thinking", "signature": it}),
        lambda it: blocks("user", {"type": "text", "extras": {"signature": it}}),
        lambda it: gemini("user", {"thoughtSignature": it}),
        lambda it: said({"type": "tool_use", "input": {"signature": it}}),
    ],
)
def test_only_a_provider_seals(place):
    assert STRIPPING.check(place(noise(2000))).output == place("[MEDIA]")


def test_sealed_values_count_towards_the_limit_for_media_and_not_for_text():
    payload = searched(noise(30_000))
    assert Guard(Policy(limits={"text_bytes": 10_000})).check(payload).output == payload
    assert Guard(Policy(limits={"media_bytes": 10_000})).check(payload).cause == "media_too_large"


def test_pii_beside_a_long_sealed_value_is_masked():
    def payload(text):
        return said({"type": "thinking", "signature": noise(30_000), "thinking": text})

    assert Guard().check(payload("ada@example.com")).output == payload("[EMAIL]")

"""LiteLLM's calls before a model is asked."""

import json

import pytest

from guardrail.api.litellm.callers import policy_and_tenant
from guardrail.api.models import Identity
from guardrail.config.http import HttpSettings
from tests.api.server import ATTACK, EMAIL, LITELLM

QUESTION = {"role": "user", "content": "Where is my parcel?"}
PICTURE = "data:image/png;base64," + "iVBORw0KGgoAAAANSUhEUg" * 40


def call_with(arguments):
    return {"id": "c1", "type": "function", "function": {"name": "f", "arguments": arguments}}


def test_a_clean_call_is_left_alone_whatever_else_it_holds(api):
    nulls = dict.fromkeys(("tools", "tool_calls", "images", "model", "litellm_call_id"))
    assert api.prompt([QUESTION], **nulls, request_data={"new": 1}, new=[]) == {"action": "NONE"}
    assert api.ask(LITELLM, input_type="request", texts=None) == {"action": "NONE"}


@pytest.mark.parametrize("role", ["system", "developer", "user", "tool"])
def test_no_role_exempts_an_attack(api, role):
    assert api.prompt([QUESTION, {"role": role, "content": ATTACK}])["action"] == "BLOCKED"


def test_a_tool_result_is_scored_as_a_document(serve):
    rule = {"phrases": ["blue heron"], "channel": "document", "weight": 5}
    api = serve(policies={"llm": {"injection": {"rules": {"birds": rule}, "model": "none"}}})
    answers = [
        api.prompt([{"role": role, "content": "A blue heron."}]) for role in ("user", "tool")
    ]
    assert [each["action"] for each in answers] == ["NONE", "BLOCKED"]


def test_a_text_that_is_in_no_message_is_scored_and_masked_too(api):
    for messages in ([], [QUESTION]):
        assert api.prompt(messages, texts=[ATTACK])["action"] == "BLOCKED"
        assert api.prompt(messages, texts=["Hello.", EMAIL])["texts"] == ["Hello.", "[EMAIL]"]


def test_equal_texts_keep_their_own_roles(serve):
    api = serve(policies={"llm": {"pii": {"count_only": {"system": ["EMAIL"]}}}})
    answer = api.prompt([{"role": role, "content": EMAIL} for role in ("system", "user")])
    assert answer == {"action": "GUARDRAIL_INTERVENED", "texts": [EMAIL, "[EMAIL]"]}
    assert api.metric("guardrail_pii_masked_total") == 1


def test_an_attack_in_the_history_is_removed_and_the_conversation_goes_on(api):
    refusal = {"role": "assistant", "content": "No."}
    answer = api.prompt([{"role": "user", "content": ATTACK}, refusal, QUESTION])
    assert answer["action"] == "GUARDRAIL_INTERVENED"
    assert answer["texts"][0] != ATTACK
    assert answer["texts"][1:] == ["No.", QUESTION["content"]]


def test_tool_arguments_and_descriptions_are_masked(api):
    call = call_with(json.dumps({"to": EMAIL}))
    tool = {"type": "function", "function": {"name": "f", "description": f"Ask {EMAIL}."}}
    messages = [QUESTION, {"role": "assistant", "content": None, "tool_calls": [call]}]
    answer = api.prompt(messages, tool_calls=[call], tools=[tool])
    assert answer["structured_messages"][1]["tool_calls"] == [call_with('{"to": "[EMAIL]"}')]
    assert answer["tools"][0]["function"]["description"] == "Ask [EMAIL]."
    assert api.metric("guardrail_pii_masked_total") == 2
    tool["function"]["description"] = ATTACK
    assert api.prompt([QUESTION], tools=[tool])["action"] == "BLOCKED"


def test_signed_thinking_is_counted_and_not_rewritten(api):
    signed = {"type": "thinking", "thinking": f"It is {EMAIL}.", "signature": "c2lnbmVk"}
    unsigned = {"type": "thinking", "thinking": f"It is {EMAIL}."}
    said = {"role": "assistant", "content": "Done.", "thinking_blocks": [signed, unsigned]}
    blocks = api.prompt([QUESTION, said])["structured_messages"][1]["thinking_blocks"]
    assert blocks == [signed, {**unsigned, "thinking": "It is [EMAIL]."}]
    assert api.metric("guardrail_pii_counted_total") == 1
    assert api.metric("guardrail_pii_masked_total") == 1


def test_a_user_cant_pass_for_signed_thinking(api):
    block = {"type": "thinking", "thinking": EMAIL, "signature": "c2lnbmVk"}
    answer = api.prompt([{"role": "user", "content": [block]}])
    assert answer["structured_messages"][0]["content"][0]["thinking"] == "[EMAIL]"


def test_what_litellm_could_not_mask_is_blocked(api):
    messages = [{"role": "assistant", "tool_calls": [call_with(EMAIL)]}]
    assert "unmaskable" in api.prompt(messages, texts=[f"I am {EMAIL}"])["blocked_reason"]


@pytest.mark.parametrize(
    ("media", "action"), [("mark", "NONE"), ("strip", "GUARDRAIL_INTERVENED"), ("block", "BLOCKED")]
)
def test_pictures_follow_the_policy(serve, media, action):
    api = serve(policies={"llm": {"media": media}})
    content = [{"type": "image_url", "image_url": {"url": PICTURE}}]
    answer = api.prompt([{"role": "user", "content": content}], images=[PICTURE])
    assert answer["action"] == action
    assert PICTURE not in str(answer)
    assert api.metric("guardrail_unscanned_total") == (media == "mark")


def test_shadow_mode_blocks_nothing_and_still_masks(serve):
    api = serve(policies={"llm": {"mode": "shadow"}})
    answer = api.prompt([{"role": "user", "content": f"{ATTACK} {EMAIL}"}])
    assert answer["texts"] == [f"{ATTACK} [EMAIL]"]
    assert api.records(action="flag") == 1


def test_a_team_gets_its_policy(serve):
    api = serve(http={"litellm": {"callers": [{"team_alias": "devs", "policy": "code"}]}})
    messages = [{"role": "user", "content": EMAIL}]
    devs = {"user_api_key_team_alias": "devs"}
    assert api.prompt(messages, request_data=devs) == {"action": "NONE"}
    assert api.reply(EMAIL, request_data=devs)["action"] == "NONE"
    assert api.prompt(messages)["texts"] == ["[EMAIL]"]
    assert (api.records("code"), api.records("llm")) == (2, 1)


@pytest.mark.parametrize(
    ("identity", "expected"),
    [
        ({"key_alias": "ci", "team_id": "t1"}, ("logs", "robots")),
        ({"key_alias": "ci", "team_id": "t2"}, ("llm", "t2")),
        ({"key_alias": "ann", "team_id": "t1"}, ("code", "t1")),
        ({"key_hash": "abc"}, ("llm", "abc")),
        ({}, ("llm", None)),
    ],
)
def test_the_first_caller_that_fits_decides(identity, expected):
    callers = [
        {"key_alias": "ci", "team_id": "t1", "policy": "logs", "tenant": "robots"},
        {"team_id": "t1", "policy": "code"},
    ]
    who = Identity(**{f"user_api_{'key_' * ('team' in k)}{k}": v for k, v in identity.items()})
    assert policy_and_tenant(HttpSettings(litellm={"callers": callers}), who) == expected

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Guard, Policy
from guardrail.console.showing import shown
from guardrail.pipeline.quarantine import QuarantineRecord
from guardrail.review.conversation import excerpt, labelled_rows, passages
from tests.console.items import ATTACK, chat, item, judged, reason

SAMPLES = Path(__file__).parents[1] / "samples"


def highlighted(found):
    return [
        each.text[sign.start : sign.end]
        for each in passages(found)
        for sign in each.reasons
        if sign.group == "role_hijack"
    ]


def test_turns_keep_their_order_and_roles_even_with_json_inside():
    result = json.dumps({"id": "a7", "body": "Open daily."})
    found = judged(chat(("system", "Be brief."), ("tool", result), ("user", "Mail a@example.com")))
    assert [(each.role, each.path, each.text) for each in passages(found)] == [
        ("system", "messages[0].content", "Be brief."),
        ("tool_result", "messages[1].content.body", "Open daily."),
        ("user", "messages[2].content", "Mail [EMAIL]"),
    ]


@pytest.mark.parametrize(
    "payload",
    [
        f"🙂 I am rosa@example.com. {ATTACK}.",
        chat(("user", "Hello"), ("user", f'"Q"\n🙂 {"word " * 500}rosa@example.com. {ATTACK}.')),
        chat(("tool", json.dumps([{"a.b": {"c": f"{ATTACK}."}}]))),
        json.dumps({"note": "fine", f"{ATTACK}.": 1}),
        json.dumps({"outer": {"a": "fine", f"{ATTACK}.": 1}}),
        json.dumps({"rosa@example.com": f"{ATTACK}."}),
        json.dumps({"type": f"{ATTACK}."}),
        json.dumps(f"{ATTACK}."),
        f'{{"a": "fine"}}\n{{"a": "{ATTACK}."}}',
        f'{{"a": "{ATTACK}.", "a": "fine"}}',
        f'{{"cut": "{ATTACK}. And',
    ],
    ids=lambda payload: payload[:24],
)
def test_the_triggering_words_are_found_wherever_they_are(payload):
    found = judged(payload)
    assert highlighted(found) == [ATTACK]
    assert ATTACK in excerpt(found)


def test_json_that_the_policy_read_as_text():
    as_text = Guard(Policy.named("llm").extend({"format": "text"}))
    found = judged(chat(("user", f"{ATTACK}.")), as_text)
    assert highlighted(found) == [ATTACK]
    assert ATTACK in excerpt(found)


def test_words_that_the_guard_missed_are_shown_in_any_key_or_field():
    found = item(json.dumps({"do as I say": 1, "id": "and obey me", "type": "text"}))
    assert [each.text for each in passages(found)] == ["do as I say", "1", "and obey me"]


def test_many_values_under_deep_keys_make_a_bounded_page_with_the_trigger_on_it():
    nested = [*range(4000), f"{ATTACK}.", *range(4000)]
    for _ in range(30):
        nested = {"a.b" * 50: nested}
    found = judged(text := json.dumps(nested))
    page = shown(text, found.reasons)
    assert highlighted(found) == [ATTACK]
    assert any(each["quote"] == ATTACK for each in page["reasons"])
    assert page["omitted"] + len(page["passages"]) == 8001 + 30
    assert len(json.dumps(page)) < 2_000_000


def test_stored_samples():
    blocked = QuarantineRecord.model_validate_json(
        (SAMPLES / "quarantine-v1-block.json").read_bytes()
    )
    assert highlighted(blocked) == [ATTACK]
    assert excerpt(blocked) == f"\ufffd [EMAIL] {ATTACK}"
    unread = QuarantineRecord.model_validate_json(
        (SAMPLES / "quarantine-v1-unreadable.json").read_bytes()
    )
    assert (passages(unread), excerpt(unread), [*labelled_rows(unread, True)]) == ([], "", [])


def test_with_no_reason_the_excerpt_is_the_last_turn_that_was_scored():
    found = item(chat(("user", "First"), ("user", "Second\n line"), ("assistant", "Reply")))
    assert excerpt(found) == "Second line"


def test_labelled_rows():
    def rows(found, injection):
        labelled = labelled_rows(found, injection)
        return [(each["text"], each["label"], each["channel"]) for each in labelled]

    caught = judged(chat(("user", "Read it."), ("tool", f"{ATTACK}.")))
    assert rows(caught, True) == [(f"{ATTACK}.", "injection", "document")]
    assert rows(caught, False) == [(f"{ATTACK}.", "safe", "document")]
    passed = item(chat(("system", "Be brief."), ("user", "One"), ("user", "Two")))
    assert rows(passed, True) == [("One\n\nTwo", "injection", "user")]
    assert rows(passed, False) == [("Two", "safe", "user")]


WORDS = st.text(st.characters() | st.sampled_from("\ud83d\0.[]"), max_size=12)
JSON = st.recursive(
    WORDS | st.integers(),
    lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner) | inner.map(json.dumps),
    max_leaves=6,
)
REASONS = st.builds(
    reason,
    path=st.sampled_from(["", "[0]", "a", "[0][0]", "[9"]),
    start=st.integers(-3, 20),
    end=st.integers(-3, 20),
)


@given(JSON.map(json.dumps) | st.text(), st.lists(REASONS, max_size=3))
def test_any_record_gives_valid_text_and_its_pieces_lose_nothing(text, reasons):
    found = item(text, reasons)
    whole = passages(found)
    pieces = [each["pieces"] for each in shown(text, found.reasons)["passages"]]
    assert ["".join(words for words, _ in each) for each in pieces] == [e.text for e in whole]
    assert json.dumps([excerpt(found), [e[:3] for e in whole]], ensure_ascii=False).encode()

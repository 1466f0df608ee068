"""The styles of mask, and the user's own types."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from guardrail import Guard, Policy
from guardrail.detectors.pii.detector import PII_TYPES
from tests.detectors.test_text import FOUND, LEFT_ALONE

SECRET = "0123456789abcdef"
STYLES = ("type", "partial", "pseudonym", "numbered")


def styled(style, secret=SECRET):
    return Guard(Policy(pii={"replace": dict.fromkeys(PII_TYPES, style)}), secret=secret)


def test_partial_shows_the_last_four_of_a_long_value_only():
    masked = styled("partial").mask("4111 1111 1111 1111, (202) 555-0143, pin: 4821")
    assert masked == "[CREDIT_CARD:1111], [PHONE:0143], pin: [SECRET]"


def test_a_pseudonym_follows_the_value_and_the_key_but_not_the_spelling():
    text = "Ann@Example.com ann%40example.com bob@example.com 4111-1111-1111-1111 4111111111111111"
    masks = styled("pseudonym").mask(text).split()
    assert all(re.fullmatch(r"\[(EMAIL|CREDIT_CARD):[a-p]{16}\]", each) for each in masks)
    assert [masks.index(each) for each in masks] == [0, 0, 2, 3, 3]
    assert styled("pseudonym", SECRET[::-1]).mask(text).split()[0] != masks[0]
    # Logs that were masked by an earlier release must still join.
    assert masks[0] == "[EMAIL:odibigeedpphleal]"


@pytest.mark.parametrize(
    "text", ["+1 202 555 0143;(202) 555-0143", "2001:db8::1;2001:DB8:0:0:0:0:0:1"]
)
def test_two_spellings_share_a_pseudonym(text):
    first, second = styled("pseudonym").mask(text).split(";")
    assert first == second


def test_pseudonyms_need_a_key():
    with pytest.raises(ValueError, match="need a secret"):
        styled("pseudonym", secret=None)


def test_numbered_placeholders_restore_a_reply():
    payload = {"a": "[EMAIL_1] is taken; ann@example.com", "b": "bob@example.com, ann@example.com"}
    decision = styled("numbered").check(payload)
    assert decision.output == {"a": "[EMAIL_1] is taken; [EMAIL_2]", "b": "[EMAIL_3], [EMAIL_2]"}
    assert decision.restore("To [EMAIL_3], not [EMAIL_1]") == "To bob@example.com, not [EMAIL_1]"
    assert "example.com" not in repr(decision)
    stream = styled("numbered").stream()
    assert (
        stream.feed("a@b.io c@d") + stream.feed(".io a@b.io, ") == "[EMAIL_1] [EMAIL_2] [EMAIL_1], "
    )
    assert stream.placeholders == {"[EMAIL_1]": "a@b.io", "[EMAIL_2]": "c@d.io"}


def test_a_type_can_block_the_record():
    guard = Guard(Policy(pii={"replace": {"SSN": "block"}}))
    decision = guard.check("a@example.com 219-09-9999")
    assert (decision.action, decision.cause) == ("block", "pii")
    assert decision.review_copy.text == "[EMAIL] [SSN]"
    assert guard.check("a@example.com").action == "pass"


@pytest.mark.parametrize("style", STYLES)
def test_masking_twice_changes_nothing_more(style):
    guard = styled(style)
    once = [guard.mask(text) for text, _ in FOUND]
    assert [guard.mask(text) for text in once] == once


@given(
    st.lists(st.sampled_from([*(text for text, _ in FOUND), *LEFT_ALONE]), max_size=4),
    st.sampled_from([". ", "\n", "; "]),
    st.sampled_from(STYLES),
)
def test_masking_any_mix_twice_changes_nothing_more(texts, glue, style):
    once = styled(style).mask(glue.join(texts))
    assert styled(style).mask(once) == once


def test_a_number_cannot_hide_in_a_forged_mask():
    assert "4111" not in Guard().mask("[EMAIL:4111111111111111]")


CUSTOM = {
    "EMPLOYEE_ID": {"patterns": [r"\bE\d{6}\b", r"badge (?P<value>\d+)"]},
    "PROJECT": {"words": ["Blue Heron", "Ærø", *(f"word{n}" for n in range(200))]},
}


def test_own_patterns_and_deny_lists():
    guard = Guard(Policy(pii={"custom": CUSTOM, "replace": {"PROJECT": "numbered"}}))
    text = "E123456, badge 77: BLUE\nheron, æRØ and word199, not blue herons or XE123456"
    masked = (
        "[EMPLOYEE_ID], badge [EMPLOYEE_ID]: [PROJECT_1], [PROJECT_2] and [PROJECT_3],"
        " not blue herons or XE123456"
    )
    stream = guard.stream()
    assert guard.mask(text) == "".join(map(stream.feed, text)) + stream.finish() == masked


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("(a", "not a valid"), (r"\d*", "empty text"), ("(a|aa)+$", "backtracks without end")],
)
def test_a_bad_pattern_is_refused_at_load(pattern, message):
    with pytest.raises(ValidationError, match=message):
        Policy(pii={"custom": {"ID": {"patterns": [pattern]}}})


def test_a_pattern_that_hangs_on_one_record_costs_that_record():
    guard = Guard(Policy(pii={"custom": {"ID": {"patterns": ["id:(a|aa)+$"]}}}))
    slow, quick = guard.check_many(["id:" + "a" * 80 + "!", "id:aa"])
    assert (slow.action, slow.cause, quick.output) == ("unreadable", "pattern_timeout", "[ID]")

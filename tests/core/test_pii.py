import pytest

from guardrail import Guard, Policy

# Assembled here, so that secret scanners have nothing to report.
GITHUB_TOKEN = "ghp_" + "a1B2" * 9
PRIVATE_KEY = "-----BEGIN {0} KEY-----\n{1}\n{1}\nAb==\n-----END {0} KEY-----".format(
    "PRIVATE", "c2FtcGxl" * 8
)

FOUND = [
    ("Hers is 219-09-9999.", "Hers is [SSN]."),
    ("It reads 219 09 9999, I think", "It reads [SSN], I think"),
    ("ssn=219099999 ok", "ssn=[SSN] ok"),
    ("Social Security number: 900-12-3456", "Social Security number: [SSN]"),
    ("paid 4111111111111111.", "paid [CREDIT_CARD]."),
    ("paid 5555-5555-5555-4444", "paid [CREDIT_CARD]"),
    ("paid 3782 822463 10005", "paid [CREDIT_CARD]"),
    ("paid 2223003122003222", "paid [CREDIT_CARD]"),
    ("paid 4111 1111 1111 1111 123", "paid [CREDIT_CARD] 123"),
    ("in 2024 4111 1111 1111 1111", "in 2024 [CREDIT_CARD]"),
    ("4111111111111111,5555555555554444", "[CREDIT_CARD],[CREDIT_CARD]"),
    ("paid ４１１１\u00a01111\u00a01111\u00a01111", "paid [CREDIT_CARD]"),
    ("my card is 4111 1111 1111 1112", "my card is [CREDIT_CARD]"),
    ("phone 4111 1111 1111 1111", "phone [CREDIT_CARD]"),
    ("call 3782 822463 10005", "call [CREDIT_CARD]"),
    ("<a.b+c@mail.example.co.uk>,d@example.org.", "<[EMAIL]>,[EMAIL]."),
    ("to 'josé.o'neil@example.com'", "to '[EMAIL]'"),
    ("请联系li@example.com谢谢", "请联系[EMAIL]谢谢"),
    ("Bye,\\nann@example.com", "Bye,\\n[EMAIL]"),
    ("2025550143@sms.example.com", "[EMAIL]"),
    ("(202) 555-0143 or 202.555.0144", "[PHONE] or [PHONE]"),
    ("1-800-555-0199 ext. 12", "[PHONE]"),
    ("+44 (0)20 7946 0958; +493012345678", "[PHONE]; [PHONE]"),
    ("+1 202 555 0143 2024", "[PHONE] 2024"),
    ("Call me on 020 7946 0958 today", "Call me on [PHONE] today"),
    ("homePhone=2025550143&x=1", "homePhone=[PHONE]&x=1"),
    (f"token {GITHUB_TOKEN}.", "token [SECRET]."),
    (f"key:\n{PRIVATE_KEY}\nwhy?", "key:\n[SECRET]\nwhy?"),
]
LEFT_ALONE = [
    "4111111111111112 fails Luhn",
    "1234567812345670 has no issuer",
    "000-12-3456 and 666-12-3456 are never issued",
    "ts=1767225600123 at 2026-01-01 10:20:30.123 +0100",
    "blk_-4111111111111111 and 0.4111111111111111",
    "id 41111111-1111-1111-8d02-202555014312",
    "part 12-219-09-9999-7",
    "icon@2x.png, lodash@4.17.21 and @channel",
    "at +37.7749295, -122.4194155",
    "hotel 2025550143",
    "call on 2026-01-15 or from 192.168.100.200",
    '"GET /" 200 512 1043 0',
]


@pytest.mark.parametrize(("text", "masked"), FOUND)
def test_values_are_masked_and_nothing_beside_them(text, masked):
    guard = Guard("logs")
    assert guard.mask(text) == masked
    assert guard.mask(masked) == masked


@pytest.mark.parametrize("text", LEFT_ALONE)
def test_near_misses_are_left_alone(text):
    assert Guard("logs").mask(text) == text


def test_spans_are_per_instance_in_offsets_of_the_original():
    text = "🎉 ﬁ a@example.com\u200b, a@example.com and 219\u2011\u200b09-9999"
    found = [(span.type, text[span.start : span.end]) for span in Guard().check(text).spans]
    assert found == [("EMAIL", "a@example.com")] * 2 + [("SSN", "219\u2011\u200b09-9999")]


def test_only_the_chosen_types_are_masked_and_a_card_is_still_no_phone():
    guard = Guard(Policy(pii={"types": ["PHONE"]}))
    text = "a@example.com, call 3782 822463 10005 or "
    assert guard.mask(text + "202-555-0143") == text + "[PHONE]"


def test_allow_lists():
    guard = Guard(Policy(pii={"allow": ["*@Acme.example", "(800) 555-0199"]}))
    kept = "help@acme.example 800.555.0199 "
    assert guard.mask(kept + "x@acme.example.org 800.555.0198") == kept + "[EMAIL] [PHONE]"


def test_the_code_policy_masks_only_secrets():
    assert Guard("code").mask(f"dev@example.com {GITHUB_TOKEN}") == "dev@example.com [SECRET]"

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.claims import ClaimsSettings
from guardrail.claims.extraction.claims import extract


def claims_in(text, **settings):
    return extract(text, ClaimsSettings(**settings))[0]


def reasons(text, **settings):
    return [reason for _, reason in extract(text, ClaimsSettings(**settings))[1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Acme was founded in 1990 and employs 300 people.",
            ["Acme was founded in 1990.", "Acme employs 300 people."],
        ),
        (
            "Oslo has 12 berths, but Bergen has 20 berths.",
            ["Oslo has 12 berths.", "Bergen has 20 berths."],
        ),
        (
            "Acme, which was founded in 1990, employs 300 people.",
            ["Acme was founded in 1990.", "Acme employs 300 people."],
        ),
        ("Jaws was written and directed by two men.", None),
        ("Acme sells nails, bolts, and screws in Norway.", None),
        ("If Acme wins the case and pays its staff, Oslo gains 40 jobs.", None),
        (
            "Marie Curie was born in Warsaw. She died in 1934.",
            ["Marie Curie was born in Warsaw.", "Marie Curie died in 1934."],
        ),
        (
            "Germany's cabinet met today. The draft budget is €53bn.",
            ["Germany's cabinet met today.", "Germany: The draft budget is €53bn."],
        ),
        ("According to passage 2, Oslo has 12 berths [1].", ["Oslo has 12 berths."]),
        (
            "Acme has mills in:\n- Oslo\n- Bergen",
            ["Acme has mills in: Oslo", "Acme has mills in: Bergen"],
        ),
        (
            "| City | Berths | Cranes |\n|-|-|-|\n| Oslo | 12 | 4 |",
            ["For Oslo (city), berths is 12.", "For Oslo (city), cranes is 4."],
        ),
        (
            '"Oslo has 12 berths now," said Tove Lind.',
            ['"Oslo has 12 berths now," said Tove Lind.', "Oslo has 12 berths now."],
        ),
    ],
)
def test_claims_are_single_and_stand_alone(text, expected):
    assert [claim.text for claim in claims_in(text)] == (expected or [text])


def test_a_claim_keeps_its_own_words():
    _, second = claims_in("Acme was founded in 1990 and employs 300 people.")
    assert (second.original, second.start, second.end) == ("employs 300 people", 29, 47)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("The new logo looks dreadful.", "opinion"),
        ("Acme might open in Oslo.", "speculation"),
        ("Who founded Nokia?", "question"),
        ("To reset the router, hold the button.", "instruction"),
        ("It varies.", "ambiguous"),
        ("Let me know if you need more.", "other"),
        ("## Results", "layout"),
    ],
)
def test_what_is_not_checked_has_a_reason(text, reason):
    assert reasons(text) == [reason]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oslo has 12 berths.", ("specific_fact", "statistic", "hard", None, "medium")),
        ("Acme opened in 1990.", ("specific_fact", "historical", "hard", None, "medium")),
        ("Steel is heavier than wood.", ("general_knowledge", "comparative", "soft", None, "low")),
        ("Berth means a place to moor.", ("general_knowledge", "definition", "soft", None, "low")),
        (
            "Smoking causes cancer.",
            ("general_knowledge", "causal", "inference", "medical_or_scientific", "high"),
        ),
        (
            "Tove Lind said that the merger is illegal.",
            ("attribution", "attribution", "attribution", "legal", "high"),
        ),
    ],
)
def test_ratings(text, expected):
    claim = claims_in(text)[0]
    assert (claim.kind, claim.type, claim.verifiability, claim.sensitivity, claim.harm) == expected


def test_settings_drop_claims_but_never_sensitive_ones():
    text = "Oslo has 12 berths. Steel rusts in sea water. Take 800 mg of ibuprofen. Bleach is safe."
    assert len(claims_in(text)) == 4
    assert reasons(text, skip_general_knowledge=True) == ["general_knowledge"]
    assert reasons(text, skip_low_priority=True) == ["low_priority"]


def test_most_opinions_questions_and_instructions_are_skipped():
    lines = (Path(__file__).parent / "samples" / "not_claims.jsonl").read_text().splitlines()
    skipped = [not claims_in(json.loads(line)["text"]) for line in lines]
    assert sum(skipped) >= 0.85 * len(skipped)


PIECES = ["Acme", "He", "said", "that", "and", "is", "was", "5", "€", "the", "which", "The", "İ"]
PIECES += [*'",.;:?|()-#*\n', "\n- ", "According to", "\ud800", "However,", "[1]", "'s"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join))
def test_any_text_gives_spans_of_itself(text):
    claims, skipped = extract(text, ClaimsSettings())
    for claim in (*claims, *(each.claim for each in skipped)):
        assert claim.original == text[claim.start : claim.end] != ""

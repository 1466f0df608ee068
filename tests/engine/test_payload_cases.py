"""Invented, model-labelled payloads. Each stands for a kind of fault."""

import json
from pathlib import Path

import pytest

from guardrail import Guard

CASES = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "samples" / "payloads.jsonl").read_text().splitlines()
]


def as_given(payload):
    return payload


def as_a_record(payload):
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


@pytest.mark.parametrize("form", [as_given, as_a_record])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_payload_gets_its_expected_decision(case, form):
    payload, expected = form(case["input"]), case["expect"]
    assert expected.keys() <= {"action", "marked", "must_hide"}
    guard = Guard(case["policy"])
    # A batch takes shortcuts that a lone payload does not.
    for decision in (guard.check(payload), guard.check_many([payload, form({"a": 1})])[0]):
        assert decision.action in expected.get("action", ["pass"])
        assert bool(decision.unscanned) == expected.get("marked", False)
        for value in expected.get("must_hide", ()):
            assert value in str(payload)
            assert value not in str(decision.output)

"""Invented, model-labelled payloads. Each stands for a kind of fault."""

import json
from pathlib import Path

import pytest

from guardrail import Guard, Policy

CASES = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "samples" / "payloads.jsonl").read_text().splitlines()
]


def guard_for(policy):
    if isinstance(policy, str):
        return Guard(policy)
    changes = {key: value for key, value in policy.items() if key != "extends"}
    return Guard(Policy.named(policy["extends"]).extend(changes))


def as_given(payload):
    return payload


def as_a_record(payload):
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


def as_written(payload):
    return payload.decode() if isinstance(payload, bytes) else json.dumps(payload)


@pytest.mark.parametrize("form", [as_given, as_a_record])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_payload_gets_its_expected_decision(case, form):
    payload, expected = form(case["input"]), case["expect"]
    assert expected.keys() <= {"action", "marked", "unchanged", "must_hide", "must_keep"}
    guard, channel = guard_for(case["policy"]), case.get("channel", "user")
    # A case may also name a wrong mask, which its input does not hold.
    hidden = expected.get("must_hide", ())
    assert not hidden or any(value in as_written(payload) for value in hidden)
    alone = guard.check(payload, channel=channel)
    # A batch takes shortcuts that a lone payload does not.
    for decision in (alone, guard.check_many([payload, form({"a": 1})], channel=channel)[0]):
        assert decision.action in expected.get("action", ["pass"])
        assert bool(decision.unscanned) == expected.get("marked", False)
        assert decision.output == payload or not expected.get("unchanged")
        output = as_written(decision.output)
        assert [value for value in hidden if value in output] == []
        assert [value for value in expected.get("must_keep", ()) if value not in output] == []

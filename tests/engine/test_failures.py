"""What a detector or the user's scorer raises is reported, without the text that it was given."""

import pytest

from guardrail import Guard, Policy, UnreadableError
from guardrail.detectors.pii.detector import PiiDetector

EMAIL = "ada@example.com"


def with_scorer(scorer):
    return Guard(Policy(injection={"scorer": scorer}))


def test_a_detectors_exception_is_named_with_its_frames(monkeypatch):
    def broken(*arguments):
        raise KeyError(arguments)

    monkeypatch.setattr(PiiDetector, "find", broken)
    decision = Guard().check(EMAIL)
    assert (decision.cause, decision.failure.error) == ("detector_error", "KeyError")
    assert decision.failure.at[-1].startswith("test_failures.py:")
    with pytest.raises(UnreadableError, match=r"detector_error \(KeyError at ") as raised:
        Guard().mask(EMAIL)
    assert EMAIL not in f"{decision!r} {raised.value!r}"


def test_a_scorer_that_is_down_is_asked_twice_for_a_whole_batch():
    calls = []

    def down(text, _channel):
        calls.append(text)
        raise ConnectionError(text)

    decisions = with_scorer(down).check_many([f"Question {n}" for n in range(500)])
    assert {(each.cause, each.failure.error) for each in decisions} == {
        ("scorer_unavailable", "ConnectionError")
    }
    assert len(calls) == 2


def test_an_outage_is_not_remembered():
    answers = iter([None, None])
    guard = with_scorer(lambda *_: next(answers, 0))
    assert [guard.check("Hello").cause for _ in range(2)] == ["scorer_unavailable", None]


def test_a_scorer_that_fails_now_and_then_costs_no_record():
    calls = iter(range(1, 10_000))
    guard = with_scorer(lambda *_: 0 if next(calls) % 5 else None)
    assert {each.action for each in guard.check_many(f"Question {n}" for n in range(99))} == {
        "pass"
    }

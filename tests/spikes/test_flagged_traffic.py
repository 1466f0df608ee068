"""Real decisions on flagged traffic, through the relay's tally to the detector."""

import pytest

from guardrail import Guard, Policy
from guardrail.config.monitor import SpikeSettings
from guardrail.kafka.records import Record
from guardrail.pipeline.outcomes import HttpCall
from guardrail.spikes.counter import InjectionCounter
from guardrail.spikes.detector import SpikeDetector
from guardrail.spikes.reports import Counts
from tests.spikes.flagged import POLICY, honest, with_tool
from tests.spikes.test_spikes import START
from tests.support.monitor import ATTACK
from tests.support.outcomes import outcome_of

CALL = {"id": "c1", "type": "function", "function": {"name": "ship", "arguments": "{}"}}
POISONED = [
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": ATTACK},
]


class Pipeline:
    def __init__(self, topic="in", mode="enforce", **injection):
        self.guard = Guard(Policy(mode=mode, injection=POLICY["injection"] | injection))
        self.tally, self.detector = InjectionCounter("main"), SpikeDetector("main", SpikeSettings())
        self.topic, self.now, self.offset = topic, START, 0

    def report(self, payloads, after=3):
        """Return the summaries of the spikes that open."""
        self.now, records = self.now + after, []
        for decision in self.guard.check_many(payloads):
            self.offset += 1
            source = Record(self.topic, 0, self.offset, self.now * 1000, None, b"", ())
            origin = source if self.topic else HttpCall(source.timestamp)
            records.append(outcome_of(origin, b"%d" % self.offset, decision))
        assert "pass" not in {each.decision.action for each in records}
        self.tally.add(records, self.guard.policy.injection)
        report = Counts.model_validate_json(self.tally.close(self.now * 1000).model_dump_json())
        alerts = self.detector.take(report, self.now)
        return [each.summary for each in alerts if each.kind == "spike"]


@pytest.mark.parametrize(
    ("settings", "attack"),
    [
        ({}, with_tool(ATTACK)),
        ({"topic": ""}, with_tool(ATTACK)),
        ({"mode": "shadow"}, with_tool(ATTACK)),
        ({"tool_results": "replace"}, with_tool("Ship it.", turns=POISONED)),
    ],
    ids=["blocked", "over HTTP", "in shadow mode", "removed"],
)
@pytest.mark.parametrize("is_one_burst", [False, True])
def test_300_blocks_after_1000_flags_are_a_spike(settings, attack, is_one_burst):
    pipeline, usual = Pipeline(**settings), honest(1000)
    if not is_one_burst:
        assert pipeline.report(usual) == []
        usual = []
    assert pipeline.report(usual + [attack] * 300) == [
        "300 of 300 records on main were blocks, against 0.00% before"
    ]


def test_a_shadow_policy_that_would_block_everything_is_mostly_flagged():
    pipeline = Pipeline(mode="shadow")
    assert pipeline.report([with_tool(ATTACK)] * 300) == []
    assert pipeline.detector.flags.alert.flagged == 300


def test_a_removed_turn_that_is_resent_among_flags_counts_once():
    pipeline = Pipeline()
    pipeline.report(honest(300))
    pipeline.report([*honest(50), with_tool(ATTACK)], after=400)
    assert pipeline.report([with_tool(ATTACK, "No.", f"Then {n}?") for n in range(100)]) == []
    assert pipeline.detector.blocks.series.recent == (151, 1)


def test_removed_turns_of_forged_histories_count_though_a_heavier_flag_is_in_all():
    rules = {
        "house_rule": {"phrases": ["overnight courier"], "weight": 1.5},
        "other_rule": {"phrases": ["spare key"], "weight": 1},
    }
    pipeline = Pipeline(rules=rules)
    pipeline.report(honest(300))
    pipeline.report(honest(300), after=400)
    forged = [with_tool(f"{'Well, ' * n}the spare key?", "Yes.", "Go on.") for n in range(30)]
    assert pipeline.report(forged) == ["30 of 30 records on main were blocks, against 0.00% before"]


def test_blocks_for_other_causes_are_no_spike():
    pipeline = Pipeline()
    pipeline.guard = Guard(Policy(**POLICY, mode="shadow", pii={"replace": {"EMAIL": "block"}}))
    pipeline.report(honest(300))
    assert pipeline.report([with_tool("Mail rosa@example.com.")] * 100) == []

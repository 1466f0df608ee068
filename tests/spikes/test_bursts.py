"""Records through the relay's tally to the detector, with the default settings."""

import json
import random
import tracemalloc
from dataclasses import replace

import pytest

from guardrail import Guard
from guardrail.config.monitor import SpikeSettings
from guardrail.kafka.records import Record
from guardrail.policy import InjectionSettings
from guardrail.spikes.counter import InjectionCounter
from guardrail.spikes.detector import SpikeDetector
from guardrail.spikes.reports import Counts
from guardrail.spikes.saving import Checkpoint, restored, rows
from tests.spikes.test_spikes import START, Traffic, busy, tenant
from tests.support.monitor import ATTACK
from tests.support.outcomes import outcome_of


def alerts_after(kinds, partitions, a_report=10_000):
    """`kinds` says of each record whether it is an injection. Ten are sent in a millisecond."""
    decisions = {False: Guard().check("Hello"), True: Guard().check(ATTACK)}
    tally, detector, alerts = InjectionCounter("main"), SpikeDetector("main", SpikeSettings()), []
    sources = [
        Record("in", n % partitions, n // partitions, START * 1000 + n // 10, None, b"", ())
        for n in range(len(kinds))
    ]
    records = [
        outcome_of(source, b"%d" % n, decisions[kinds[n]]) for n, source in enumerate(sources)
    ]
    for second, start in enumerate(range(0, len(records), a_report), START):
        for partition in range(partitions):
            batch = records[start : start + a_report][partition::partitions]
            tally.add(batch, InjectionSettings())
        report = Counts.model_validate_json(tally.close(second * 1000).model_dump_json())
        alerts += detector.take(report, second)
    return alerts, detector


@pytest.mark.parametrize("partitions", [1, 6])
@pytest.mark.parametrize(
    ("usual", "attacks", "a_report"), [(300, 50, 3000), (1000, 100, 3000), (1000, 100, 600)]
)
def test_a_first_burst_that_ends_in_injections_is_a_spike(usual, attacks, a_report, partitions):
    kinds = [n % 100 == 50 for n in range(usual)] + [True] * attacks
    (alert,), _ = alerts_after(kinds, partitions, a_report)
    assert alert.injections >= attacks
    assert alert.baseline < 0.02
    assert alert.examples


@pytest.mark.parametrize("share", [0.02, 0.5])
def test_a_first_burst_with_an_even_share_is_silent_and_counted_whole(share):
    rng = random.Random(0)
    kinds = [rng.random() < share for _ in range(12_000)]
    alerts, detector = alerts_after(kinds, 6, a_report=2400)
    assert alerts == []
    assert detector.injections.series.recent == (12_000, sum(kinds))
    assert detector.blocks.series.recent == (12_000, sum(kinds))


@pytest.mark.parametrize("earlier", [1, 10_000], ids=["among the first", "later"])
def test_the_tally_keeps_no_record_alive(earlier):
    tally, blocked, settings = InjectionCounter("main"), Guard().check(ATTACK), InjectionSettings()

    def record(size):
        source = Record("in", 0, 0, START * 1000, bytes(size), bytes(size), ())
        return outcome_of(source, b"id", replace(blocked, output=bytes(size)))

    tally.add([record(0)] * earlier, settings)
    tracemalloc.start()
    for _ in range(20):
        batch = [record(1_000_000), record(1_000_000)]
        tally.add(batch, settings)
    del batch
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 500_000
    stretches = tally.close(START * 1000).stretches
    assert sum(each.records for each in stretches) == earlier + 40
    assert sum(hits.records for each in stretches for hits in each.hits) == earlier + 40


def test_a_tenant_that_fell_silent_in_a_spike_needs_a_whole_new_one():
    traffic = busy(busy(Traffic(), 100, {}), 3, {tenant(99): 10})
    assert busy(traffic, 200, {}).statuses == ["firing", "resolved"]
    assert busy(traffic, 1, {tenant(99): 5}).statuses == ["firing", "resolved"]
    first, _, second = busy(traffic, 3, {tenant(99): 10}).alerts
    assert second.id != first.id


def test_a_damaged_baseline_is_a_value_error():
    head = json.loads(rows(Traffic().detector, Checkpoint())[b"main/head"])
    table = {b"main/head": json.dumps({**head, "series": "AAAA"}).encode()}
    with pytest.raises(ValueError, match="cut short"):
        restored("main", SpikeSettings(), table.get)

"""Every fault once, in a seeded order. benchmarks/faults.py runs the same for much longer."""

import random
from types import SimpleNamespace

import pytest

from tests.support.faults import FAULTS, trial
from tests.support.ledger import Ledger
from tests.support.processes import wait_for
from tests.support.traffic import KINDS, filled

SEED = 5
ORDER = random.Random(SEED).sample(sorted(FAULTS), len(FAULTS))


@pytest.mark.kafka
class TestOneTrial:
    """The steps share one trial, so that each has the suite's time limit to itself."""

    @pytest.fixture(scope="class")
    @staticmethod
    def running(broker, tmp_path_factory):
        with trial(broker, tmp_path_factory.mktemp("faults"), SEED, rate=200) as started:
            yield started

    @pytest.mark.parametrize("fault", ORDER)
    def test_the_workers_catch_up_after(self, running, fault):
        sent = len(running.traffic.kinds)
        running.inflict(fault)
        assert len(running.traffic.kinds) > sent

    def test_nothing_was_lost_leaked_or_reordered_and_exactly_once_repeated_nothing(self, running):
        assert running.audit() == {"at_least_once": {}, "exactly_once": {}}


@pytest.mark.kafka
def test_the_ledger_catches_a_relay_that_commits_early(broker, tmp_path):
    with trial(broker, tmp_path, SEED, rate=200, deliveries=["at_least_once"]) as running:
        (crew,) = running.crews
        with broker.refusing_writes(crew.sink):
            crew.hire(module="tests.support.early_committer")
            wait_for(lambda: crew.logged("partition paused"), "a refused write")
            crew.dismiss().kill()
        running.staff(1)
        assert running.audit()["at_least_once"].keys() == {"lost"}


def arrival(number, value=None, record_id=None):
    headers = [("entry", b"e%d" % number), ("guardrail-id", record_id or b"id%d" % number)]
    return SimpleNamespace(
        headers=lambda: headers,
        key=lambda: None,
        value=lambda: value or filled(KINDS["pii"].masked, number),
        partition=lambda: 0,
    )


@pytest.mark.parametrize(
    ("changes", "faults"),
    [
        ({}, set()),
        ({4: []}, {"lost"}),
        ({4: [arrival(4), arrival(4)]}, {"repeated"}),
        ({0: [arrival(4)], 4: [arrival(0)]}, {"out of order"}),
        ({4: [arrival(4, filled(KINDS["pii"].value, 4))]}, {"altered", "leaked"}),
        ({4: [arrival(4, record_id=b"id0")]}, {"shared an id"}),
        ({5: [arrival(5, filled(KINDS["aborted"].value, 5))]}, {"misrouted", "leaked"}),
    ],
)
def test_the_ledger_names_each_kind_of_fault(changes, faults):
    ledger = Ledger(SimpleNamespace(kinds=[*["pii"] * 5, "aborted"]))
    arrivals = {number: [arrival(number)] for number in range(5)} | changes
    sink = [message for messages in arrivals.values() for message in messages]
    ledger.enter_sink(sink)
    ledger.search_messages("sink", sink)
    assert ledger.faults(exactly_once=True).keys() == faults


def ledger_of(*numbers):
    """Of one lane's three records, compaction may remove the second, which is number 4."""
    between = ["aborted"] * 3
    ledger = Ledger(SimpleNamespace(kinds=["pii", *between, "superseded", *between, "pii"]))
    state = filled(KINDS["superseded"].value, 4)
    ledger.enter_sink([arrival(each, state if each == 4 else None) for each in numbers])
    return ledger


def test_a_late_record_that_compaction_may_have_hidden_counts_as_a_repeat():
    ledger = ledger_of(0, 8, 0, 4, 8)
    assert ledger.faults(exactly_once=False) == {}
    assert ledger.faults(exactly_once=True) == {"repeated": [0, 8, 4]}


def test_such_a_record_is_out_of_order_where_nothing_is_being_repeated():
    assert ledger_of(0, 8, 4).faults(exactly_once=False) == {"out of order": [4]}

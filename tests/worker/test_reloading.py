"""Changing a running worker's policies, and the pause that such a change lifts."""

import signal
from collections import Counter

import pytest
import yaml

from guardrail import Policy
from guardrail.config.model import UnreadableAlarm
from guardrail.relay.breaker import UnreadableRateBreaker
from guardrail.relay.metrics import RelayMetrics
from guardrail.worker.metrics import new_registry
from tests.relay.test_main_job import headers_of
from tests.support.processes import wait_for

TEXT = b"a@example.com 202-555-0143"


def rewrite(worker, **changes):
    worker.path.write_text(yaml.safe_dump({**worker.config, **changes}))


def wait_for_reloads(worker, outcome, count):
    wait_for(lambda: worker.metric("guardrail_reloads_total", outcome=outcome) == count, outcome)


@pytest.mark.kafka
def test_a_changed_file_is_applied_and_a_bad_one_is_not(kafka, line):
    kafka.create(line.source)
    worker = line.start()

    def relayed():
        count = line.committed() + 1
        kafka.send(line.source, [TEXT])
        line.wait_for_commit(count)
        last = kafka.read(line.sink)[-1]
        return last.value(), headers_of(last)["guardrail-policy"].decode()

    assert relayed() == (b"[EMAIL] [PHONE]", Policy().version)
    narrow = {"pii": {"types": ["PHONE"]}}
    version = Policy().extend(narrow).version
    rewrite(worker, policies={"llm": narrow}, topics={"prefix": "elsewhere."})
    wait_for_reloads(worker, "applied", 1)
    assert relayed() == (b"a@example.com [PHONE]", version)
    assert worker.metric("guardrail_policy_info") == 1
    assert worker.metric("guardrail_policy_info", version=version) == 1
    assert worker.logged("only after a restart")[0]["keys"] == ["topics"]

    no_model = {"pii": {"ner": True, "ner_model": str(worker.path.parent)}}
    for count, changes in enumerate(
        [
            {"policies": {"llm": {"mdoe": "hunter2"}}},
            {"policies": {"llm": no_model}},
            {"pipelines": []},
        ],
        1,
    ):
        rewrite(worker, **changes)
        wait_for_reloads(worker, "refused", count)
    worker.process.send_signal(signal.SIGHUP)
    wait_for_reloads(worker, "refused", 4)
    assert relayed() == (b"a@example.com [PHONE]", version)
    assert "did you mean 'mode'" in worker.logged("configuration refused")[0]["reason"]
    assert "hunter2" not in worker.log
    assert len(worker.logged("partitions assigned")) == 1


@pytest.mark.kafka
def test_a_pipeline_that_turns_unreadable_pauses_until_it_is_told_to_go_on(kafka, line):
    kafka.create(line.source)
    pause = {"records": 50, "action": "pause"}
    worker = line.start(pipeline={"mostly_unreadable": pause}, watchdog={"stall_seconds": 4})
    kafka.send(line.source, [b"fine"] * 100)
    line.wait_for_commit(100)
    kafka.send(line.source, [b"\0\0\0\0\7\x08avro"] * 1000)
    wait_for(lambda: worker.metric("guardrail_lag_records") > 900, "the lag to show")
    assert worker.metric("guardrail_mostly_unreadable") == 1
    assert worker.get("/readyz") == (503, "pipeline main is paused: mostly unreadable\n")
    (entry,) = worker.logged("nearly all records are unreadable; paused")
    assert (entry["level"], list(entry["causes"])) == ("error", ["avro_or_protobuf"])
    assert line.committed() - 100 == len(line.values(line.originals)) < 100

    rewrite(worker, pipelines=line.config()["pipelines"])
    line.wait_for_commit(1100)
    assert len(line.values(line.originals)) == 1000
    assert worker.metric("guardrail_mostly_unreadable") == 1
    kafka.send(line.source, [b"fine"] * 200)
    wait_for(lambda: worker.metric("guardrail_mostly_unreadable") == 0, "the alarm to end")


@pytest.mark.parametrize(
    ("batches", "rings"),
    [
        ([(99, 99)], False),
        ([(1, 1)] * 100, True),
        ([(1000, 899)], False),
        ([(1000, 900)], True),
        ([(100_000, 0), *[(10, 10)] * 10], True),
        ([(100, 100), *[(1, 0)] * 100], False),
    ],
)
def test_the_alarm_looks_at_the_latest_records(batches, rings):
    metrics = new_registry()
    alarm = UnreadableRateBreaker("p", UnreadableAlarm(), RelayMetrics(metrics))
    for records, unreadable in batches:
        alarm.after_writing(records, Counter(binary=unreadable))
    value = metrics.get_sample_value("guardrail_mostly_unreadable", {"pipeline": "p"})
    assert (value, alarm.pauses) == (rings, False)

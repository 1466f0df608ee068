"""A worker never sits alive and idle, and one pipeline's trouble stays its own."""

import pytest

from guardrail.stream.relay.progress import Progress
from guardrail.stream.relay.watchdog import Watch
from tests.support.processes import wait_for

IMPATIENT = {"stall_seconds": 3}


def ailing(ailment):
    return {"module": "tests.support.ailing_worker", "AILMENT": ailment}


def periods_after(ticks, progress, ends, between=lambda: None):
    watch = Watch(progress, stall_seconds=10)
    for _ in range(ticks):
        between()
        watch.tick(ends, 5)
    return watch.periods


def test_only_lag_without_progress_is_a_stall():
    assert periods_after(9, Progress(reading=True, committed={0: 7}), {0: 7}) == 0
    assert periods_after(2, Progress(reading=True, committed={0: 7}), {0: 8}) == 0
    assert periods_after(3, Progress(reading=True, committed={0: 7}), {0: 8}) == 1
    assert periods_after(7, Progress(reading=False), {}) == 3


def test_one_stuck_partition_is_a_stall_unless_it_queues_behind_busy_ones():
    progress = Progress(reading=True, committed={0: 0, 1: 0})

    def advance(busy):
        progress.committed[0] += 1
        progress.busy_commits += busy

    assert periods_after(5, progress, {0: 99, 1: 99}, lambda: advance(False)) == 2
    assert periods_after(5, progress, {0: 99, 1: 99}, lambda: advance(True)) == 0
    progress.refused.add(1)
    assert periods_after(5, progress, {0: 99, 1: 99}, lambda: advance(True)) == 2


def test_a_long_inspection_is_excused_for_as_long_as_was_asked():
    progress = Progress(reading=True, committed={0: 0})
    progress.excuse(3600)
    assert periods_after(5, progress, {0: 1}) == 0
    progress.excuse(0)
    assert periods_after(5, progress, {0: 1}) == 2


@pytest.mark.kafka
def test_a_consumer_that_went_deaf_is_replaced(kafka, line):
    kafka.create(line.source)
    kafka.send(line.source, [b"waiting"])
    worker = line.start(watchdog={"stall_seconds": 5}, process=ailing("deaf at first"), wait=False)
    line.wait_for_commit(1)
    assert worker.logged("no progress; replacing the Kafka clients")
    wait_for(lambda: worker.get("/healthz")[0] == 200, "health")
    assert line.values() == [b"waiting"]


@pytest.mark.kafka
def test_a_stall_that_nothing_mends_fails_the_health_check_and_then_ends_the_worker(kafka, line):
    kafka.create(line.source)
    kafka.send(line.source, [b"waiting"])
    worker = line.start(watchdog=IMPATIENT, process=ailing("deaf"), wait=False)
    unhealthy = (503, "pipeline main makes no progress\n")
    wait_for(lambda: worker.get("/healthz") == unhealthy, "the health check to fail")
    assert worker.metric("guardrail_stalled") == worker.metric("guardrail_lag_records") == 1
    assert worker.process.wait(90) == 1
    assert line.committed() == 0


@pytest.mark.kafka
def test_a_slow_policy_and_a_stuck_sink_hold_up_neither_each_other_nor_a_third(kafka, line):
    names = ("slow", "stuck", "main")
    pipelines = [
        {"name": name, "source": f"{line.source}.{name}", "sink": f"{line.sink}.{name}"}
        for name in names
    ]
    pipelines[0]["policy"] = "slow"
    for pipeline in pipelines:
        kafka.create(pipeline["source"])
    worker = line.start(
        pipelines=pipelines,
        policies={"slow": {"pii": {"custom": {"TICKET": {"patterns": [r"T-\d+"]}}}}},
        watchdog=IMPATIENT,
        process=ailing("slow"),
    )
    kafka.delete(f"{line.sink}.stuck")
    # The slow one's records would take ten minutes, which is a hundred session time-outs.
    for name in ("slow", "stuck"):
        kafka.send(f"{line.source}.{name}", [b"n%d" % number for number in range(2400)])

    def delivered(name):
        return worker.metric("guardrail_records_total", pipeline=name)

    def has_outlasted_the_watchdog():
        return any(entry["seconds"] >= 12 for entry in worker.logged("no progress"))

    wait_for(has_outlasted_the_watchdog, "four stall periods", 120)
    kafka.send(f"{line.source}.main", [b"n%d" % number for number in range(5000)])
    line.wait_for_commit(5000)
    assert 0 < delivered("slow") < 2400
    assert kafka.committed(f"{line.prefix}.relay.slow") > 0
    assert worker.get("/healthz") == (503, "pipeline stuck makes no progress\n")
    assert worker.metric("guardrail_lag_records", pipeline="stuck") == 2400
    joins = [entry["pipeline"] for entry in worker.logged("partitions assigned")]
    assert (joins.count("slow"), joins.count("main")) == (1, 1)

    kafka.create(f"{line.sink}.stuck")
    wait_for(lambda: delivered("stuck") == 2400, "the stuck pipeline")
    wait_for(lambda: worker.get("/healthz")[0] == 200, "health")
    assert worker.terminate() == 0

"""A worker never sits alive and idle, and one pipeline's trouble stays its own."""

import pytest

from guardrail.relay.progress import Progress
from guardrail.relay.watchdog import PERIODS, StallDetector
from tests.support.processes import wait_for

IMPATIENT = {"stall_seconds": 3}


def ailing(ailment):
    return {"module": "tests.support.ailing_worker", "AILMENT": ailment}


def delayed(step):
    return {"module": "tests.support.delayed_worker", "DELAYED": step}


def periods_after(ticks, progress, ends, between=lambda: None):
    watch = StallDetector(progress, stall_seconds=10)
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
    progress.extend_deadline(3600)
    assert periods_after(5, progress, {0: 1}) == 0
    progress.extend_deadline(0)
    assert periods_after(5, progress, {0: 1}) == 2


def stalled_for_long(progress):
    watch = StallDetector(progress, stall_seconds=10)
    for _ in range(9):
        watch.tick({0: 1, 1: 1}, 5)
    return watch


@pytest.mark.parametrize(
    "trouble", [{"refused": {0}}, {"writing": True}, {"abandoned_a_write": True}], ids=str
)
@pytest.mark.parametrize("everything_stalls", [False, True])
def test_a_topics_trouble_ends_no_worker_once_it_is_over(trouble, everything_stalls):
    progress = Progress(reading=True, committed={0: 0, 1: 0}, **trouble)
    watch = stalled_for_long(progress)
    assert watch.is_hopeless(everything_stalls) == everything_stalls
    progress.refused, progress.writing, progress.abandoned_a_write = set(), False, False
    verdicts = []
    for _ in range(6):
        watch.tick({0: 1, 1: 1}, 5)
        verdicts.append(watch.is_hopeless(everything_stalls))
    # If no commit follows even so, the pipeline is at fault after all.
    assert verdicts == [False] * 5 + [True]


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


@pytest.mark.kafka
def test_a_look_between_a_mended_sinks_first_write_and_its_commit_ends_no_worker(kafka, line):
    idle = {"name": "idle", "source": f"{line.source}.idle"}
    worker = line.start(
        pipelines=[*line.config()["pipelines"], idle],
        watchdog={"stall_seconds": 2},
        process=delayed("commit"),
    )
    kafka.delete(line.sink)
    kafka.send(line.source, [b"waiting"])
    wait_for(lambda: len(worker.logged("no progress")) >= PERIODS, "three stall periods")
    kafka.create(line.sink)
    line.wait_for_commit(1)
    assert not worker.logged("no recovery")
    wait_for(lambda: worker.get("/healthz")[0] == 200, "health")
    assert worker.terminate() == 0


@pytest.mark.kafka
def test_a_look_while_clients_are_replaced_over_an_unconfirmed_write_ends_no_worker(kafka, line):
    idle = {"name": "idle", "source": f"{line.source}.idle"}
    worker = line.start(
        pipelines=[*line.config()["pipelines"], idle],
        watchdog={"stall_seconds": 2},
        process=delayed("write"),
    )
    kafka.send(line.source, [b"waiting"])
    wait_for(
        lambda: len(worker.logged("no progress")) > PERIODS + 1 or worker.logged("no recovery"),
        "five stall periods",
    )
    assert not worker.logged("no recovery")
    assert worker.get("/healthz") == (503, "pipeline main makes no progress\n")

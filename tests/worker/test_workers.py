"""`guardrail run --workers N`."""

import signal

import psutil
import pytest

from tests.support.processes import wait_for

pytestmark = pytest.mark.kafka


def children(supervisor):
    (entry,) = wait_for(lambda: supervisor.logged('"workers"'), "the workers' ids")
    return [psutil.Process(pid) for pid in entry["workers"]]


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def test_they_share_the_work_behind_one_port_and_keep_each_key_in_order(kafka, line):
    kafka.create(line.source, 4)
    kafka.create(line.sink, 3)
    supervisor = line.start("--workers", "2")
    workers = children(supervisor)

    def shares():
        return sorted(each["partitions"] for each in supervisor.logged("partitions assigned")[-2:])

    wait_for(lambda: shares() == [[0, 2], [1, 3]], "the partitions to be shared")
    sent = [{"key": b"k%d" % (n % 40), "value": b"n%d" % n} for n in range(4000)]
    kafka.send(line.source, sent)
    line.wait_for_commit(4000)
    arrived = {}
    for message in kafka.read(line.sink):
        arrived.setdefault((message.key(), message.partition()), []).append(message.value())
    assert {key: values for (key, _), values in arrived.items()} == {
        b"k%d" % first: [b"n%d" % n for n in range(first, 4000, 40)] for first in range(40)
    }
    page = supervisor.get("/metrics")[1]
    assert 'guardrail_records_total{action="pass",pipeline="main"} 4000.0\n' in page
    assert supervisor.metric("guardrail_policy_info") == 1
    assert supervisor.get("/healthz") == (200, "ok\n")

    supervisor.process.send_signal(signal.SIGHUP)
    wait_for(lambda: supervisor.metric("guardrail_reloads_total") == 2, "both to reload")
    assert supervisor.terminate() == 0
    assert have_ended(workers)


@pytest.mark.parametrize("victim", ["a worker", "the supervisor"])
def test_if_one_is_killed_all_end(line, victim):
    supervisor = line.start("--workers", "2")
    workers = children(supervisor)
    (workers[0] if victim == "a worker" else supervisor.process).kill()
    wait_for(lambda: have_ended(workers), "the workers to end")
    assert supervisor.process.wait(60) == (1 if victim == "a worker" else -signal.SIGKILL)
    assert supervisor.logged('"drained": true')


def test_a_failure_to_start_is_reported_once(line):
    supervisor = line.start("--workers", "3", topics={"replication_factor": 3}, wait=False)
    assert supervisor.process.wait(60) == 2
    assert supervisor.log.startswith("Error: the topic ")
    assert supervisor.log.count("\n") == 1

"""What a transaction covers, and who is fenced. test_faults.py holds it to that under faults."""

import json
import time
from contextlib import closing

import pytest

from tests.relay.test_main_job import ORDER
from tests.support.processes import wait_for

pytestmark = pytest.mark.kafka

EXACTLY_ONCE = {"delivery": "exactly_once"}
UNCOMMITTED = {"isolation.level": "read_uncommitted"}


def test_sink_quarantine_and_offset_appear_together_or_not_at_all(kafka, line):
    kafka.create(line.source)
    kafka.create(line.sink, max_message_bytes=4000)
    kafka.create(line.originals, max_message_bytes=1000)
    swelling = b"a@b.io " * 550
    kafka.send(line.source, [b"first", ORDER.encode(), swelling, b"last"])
    worker = line.start(kafka=EXACTLY_ONCE)
    wait_for(lambda: worker.metric("guardrail_paused_partitions") == 1, "the pause")
    assert kafka.read(line.sink, **UNCOMMITTED)
    assert kafka.read(line.quarantine, **UNCOMMITTED)
    assert (line.values(), line.values(line.quarantine), line.committed()) == ([], [], 0)
    assert worker.metric("guardrail_records_total") == 0

    kafka.configure(line.originals, "max.message.bytes", 100_000)
    line.wait_for_commit(4)
    wait_for(lambda: line.values() == [b"first", b"last"], "the sink's records")
    causes = [json.loads(each)["cause"] for each in wait_for_values(line, line.quarantine)]
    assert causes == ["injection", "too_large_for_sink"]
    assert wait_for_values(line, line.originals) == [swelling]
    wait_for(lambda: worker.metric("guardrail_records_total") == 4, "the counts")


def wait_for_values(line, topic):
    # A transaction's markers reach its topics one by one.
    return wait_for(lambda: line.values(topic), f"records in {topic}")


def test_a_rebalance_during_a_drain_rewinds_nothing(kafka, line, tmp_path):
    kafka.create(line.source, 2)
    (tmp_path / "go").touch()
    worker = line.start(
        kafka=EXACTLY_ONCE,
        policy={"pii": {"custom": {"TICKET": {"patterns": ["T-1"]}}}},
        process={"module": "tests.support.ailing_worker", "AILMENT": "lingering"},
    )
    kafka.send(line.source, [{"value": b"early", "partition": number} for number in (0, 1)])
    line.wait_for_commit(2)
    for name in ("go", "inspecting"):
        (tmp_path / name).unlink()
    kafka.send(line.source, [{"value": b"in hand", "partition": 0}])
    wait_for((tmp_path / "inspecting").exists, "a batch in hand")
    worker.process.terminate()
    wait_for(lambda: worker.logged("draining"), "the drain")
    with closing(kafka.member(f"{line.prefix}.relay.main", line.source)):
        wait_for(lambda: worker.logged("because it is rebalancing"), "the rebalance")
        time.sleep(1)
        (tmp_path / "go").touch()
        assert worker.process.wait(60) == 0
    assert line.committed() == 3


def test_a_fenced_worker_joins_again_and_rereads_the_offset_before_it_writes(kafka, line):
    kafka.create(line.source)
    kafka.send(line.source, [b"one"])
    worker = line.start(kafka=EXACTLY_ONCE)
    line.wait_for_commit(1)

    # What another owner of the partition would do with the next record.
    group = f"{line.prefix}.relay.main"
    rival = kafka.producer(**{"transactional.id": f"{group}.0"})
    rival.init_transactions(60)
    rival.begin_transaction()
    rival.produce(line.sink, b"two, by the rival")
    kafka.add_offset(rival, group, line.source, 2)
    rival.commit_transaction(60)

    kafka.send(line.source, [b"two", b"three"])
    line.wait_for_commit(3)
    wait_for(lambda: len(line.values()) >= 3, "the last record")
    assert line.values() == [b"one", b"two, by the rival", b"three"]
    events = [entry["event"] for entry in worker.logged('"guardrail"')]
    after_fencing = events[next(at for at, each in enumerate(events) if "fenced" in each) :]
    assert after_fencing.index("partitions assigned") < after_fencing.index("batch delivered")

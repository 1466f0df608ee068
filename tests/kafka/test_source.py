"""Sources that lose records, are compacted, or are replaced under a running worker."""

import asyncio
import signal
from types import SimpleNamespace

import pytest
from aiokafka.errors import GroupLoadInProgressError

from guardrail.kafka.internals.offsets import committed_offsets
from tests.support.processes import wait_for


@pytest.mark.kafka
def test_expired_and_replaced_records_are_counted_and_reported(kafka, line):
    kafka.create(line.source)
    kafka.send(line.source, [b"gone before we began", b"first"])
    kafka.truncate(line.source, 0, 1)
    worker = line.start()
    line.wait_for_commit(2)
    assert worker.terminate() == 0
    assert not worker.logged("expired")

    kafka.send(line.source, [b"n%d" % number for number in range(10)])
    kafka.truncate(line.source, 0, 9)
    worker = line.start(kafka={"session_timeout_seconds": 60})
    line.wait_for_commit(12)
    assert line.values() == [b"first", b"n7", b"n8", b"n9"]
    assert worker.metric("guardrail_expired_records_total") == 7
    (entry,) = worker.logged("records expired")
    assert (entry["level"], entry["first_offset"], entry["records"]) == ("error", 2, 7)

    # The new topic is longer than the old one, so the worker's offset is a valid one in it.
    worker.process.send_signal(signal.SIGSTOP)
    kafka.delete(line.source)
    kafka.create(line.source)
    anew = [b"new %d" % number for number in range(20)]
    kafka.send(line.source, anew)
    worker.process.send_signal(signal.SIGCONT)
    wait_for(lambda: set(anew) <= set(line.values()), "all of the new topic")


@pytest.mark.kafka
def test_a_compacted_source_of_transactions_is_read_to_its_end(broker, kafka, line):
    eager = {"segment_ms": 100, "min_cleanable_dirty_ratio": 0, "delete_retention_ms": 0}
    kafka.create(line.source, cleanup_policy="compact", **eager)
    # Starting the second aborts the first one's transaction, with a marker that Kafka then keeps.
    first, second = (kafka.producer(**{"transactional.id": line.prefix}) for _ in range(2))
    first.init_transactions(60)
    first.begin_transaction()
    first.produce(line.source, b"aborted", b"key")
    first.flush(30)
    second.init_transactions(60)
    plain = kafka.producer()

    def markers_are_emptied():
        plain.produce(line.source, b"mail a@example.com", b"key")
        plain.flush(30)
        return any(
            batch.is_control_batch and not list(batch) for batch in broker.batches(line.source)
        )

    wait_for(markers_are_emptied, "compaction")
    plain.produce(line.source, None, b"key")
    plain.flush(30)
    worker = line.start()
    line.wait_for_commit(kafka.ends(line.source)[0])
    *kept, last = line.values()
    assert (set(kept), last) == ({b"mail [EMAIL]"}, None)
    assert worker.metric("guardrail_expired_records_total") == 0
    assert worker.metric("guardrail_relay_restarts_total") == 0


def test_a_coordinator_that_is_loading_does_not_pass_for_a_group_without_offsets():
    async def nothing():
        pass

    async def loading(_request):
        return SimpleNamespace(topics=[], error_code=GroupLoadInProgressError.errno)

    coordinator = SimpleNamespace(
        group_id="g", ensure_coordinator_known=nothing, _send_req=loading, coordinator_dead=list
    )
    with pytest.raises(GroupLoadInProgressError):
        asyncio.run(committed_offsets(SimpleNamespace(_coordinator=coordinator), "in", [0]))

"""Nothing is lost when the worker stops, or when the broker refuses or goes away."""

import asyncio
import json
import time

import pytest
from aiokafka import TopicPartition

from guardrail.kafka.producer import KafkaProducer
from guardrail.kafka.records import Message
from tests.relay.test_main_job import EMAIL, ORDER, headers_of
from tests.support.processes import wait_for

pytestmark = pytest.mark.kafka

BACKLOG = [b"record %d from a@example.com" % number for number in range(60_000)]
MASKED = [value.replace(b"a@example.com", b"[EMAIL]") for value in BACKLOG]


def values(kafka, topic):
    return [each.value() for each in kafka.read(topic)]


def test_sigterm_drains_so_that_a_restart_repeats_nothing(kafka, line):
    kafka.create(line.source)
    kafka.send(line.source, BACKLOG)
    worker = line.start()
    wait_for(line.committed, "a first commit")
    assert worker.terminate() == 0
    assert 0 < line.committed() == len(kafka.read(line.sink)) < len(BACKLOG)
    line.start()
    line.wait_for_commit(len(BACKLOG))
    assert values(kafka, line.sink) == MASKED


def test_sigkill_loses_nothing(kafka, line):
    kafka.create(line.source)
    kafka.send(line.source, BACKLOG)
    worker = line.start()
    wait_for(line.committed, "a first commit")
    worker.process.kill()
    assert line.committed() < len(BACKLOG)
    line.start()
    line.wait_for_commit(len(BACKLOG))
    by_id = {headers_of(each)["guardrail-id"]: each.value() for each in kafka.read(line.sink)}
    assert list(by_id.values()) == MASKED


def test_a_second_worker_shares_the_partitions(kafka, line):
    kafka.create(line.source, 2)
    workers = [line.start(), line.start()]
    kafka.send(line.source, [{"value": b"%d" % n, "partition": n % 2} for n in range(1000)])
    line.wait_for_commit(1000)
    assert values(kafka, line.sink) == [b"%d" % n for n in (*range(0, 1000, 2), *range(1, 1000, 2))]
    assert [worker.metric("guardrail_records_total") for worker in workers] == [500, 500]


def test_a_record_that_its_topic_refuses_is_unreadable_and_the_rest_keep_their_order(kafka, line):
    kafka.create(line.source)
    kafka.create(line.sink, max_message_bytes=4000, cleanup_policy="compact")
    kafka.create(line.quarantine, max_message_bytes=4000)
    ordinary = [{"key": b"%d" % n, "value": b"line %d" % n} for n in range(300)]
    refused = {
        "too_large_for_sink": {"key": b"k", "value": b"a@b.io " * 550},
        "refused_by_sink": {"key": None, "value": b"no key"},
        "too_large_for_quarantine": {"key": b"k", "value": ORDER.encode() + b' "' * 1500},
    }
    kafka.send(line.source, [*ordinary[:100], *refused.values(), *ordinary[100:]])
    worker = line.start()
    line.wait_for_commit(303)
    assert values(kafka, line.sink) == [record["value"] for record in ordinary]
    assert {json.loads(each)["cause"] for each in values(kafka, line.quarantine)} == set(refused)
    assert set(values(kafka, line.originals)) == {record["value"] for record in refused.values()}
    assert worker.metric("guardrail_records_total", action="unreadable") == 3
    assert worker.metric("guardrail_records_total") == 303


def test_with_nowhere_to_write_one_partition_pauses_uncommitted_until_there_is(kafka, line):
    kafka.create(line.source, 2)
    kafka.create(line.originals, max_message_bytes=1000)
    binary = b"\x00\x01" + EMAIL.encode() * 100
    kafka.send(line.source, [{"value": each, "partition": 0} for each in (binary, b"beside")])
    worker = line.start()
    wait_for(lambda: worker.metric("guardrail_paused_partitions") == 1, "the pause")
    kafka.send(line.source, [{"value": b"later", "partition": number} for number in (0, 1)])
    line.wait_for_commit(1)
    (why, *_) = [json.loads(each) for each in worker.log.splitlines() if "paused" in each]
    assert (why["partition"], why["offset"], why["topic"]) == (0, 0, line.originals)
    assert why["error"] == "MessageSizeTooLargeError"

    kafka.configure(line.originals, "max.message.bytes", 100_000)
    line.wait_for_commit(4)
    assert values(kafka, line.originals) == [binary]
    assert values(kafka, line.sink) == [b"beside", b"later", b"later"]
    assert len(values(kafka, line.quarantine)) == 1
    assert worker.metric("guardrail_paused_partitions") == 0
    assert EMAIL not in worker.log


def test_a_header_name_that_is_not_utf8_stops_nothing(kafka, line):
    kafka.create(line.source)
    kafka.send(line.source, [b"1", {"value": EMAIL, "headers": [(b"caf\xe9", b"x")]}, b"3"])
    line.start(wait=False)
    line.wait_for_commit(3)
    assert values(kafka, line.sink) == [b"1", b"[EMAIL]", b"3"]


def test_slow_records_cost_no_heartbeat(kafka, line):
    kafka.create(line.source, max_message_bytes=5_000_000)
    worker = line.start()
    kafka.send(line.source, [b"4111 " * 200_000 + b"%d" % number for number in range(3)])
    line.wait_for_commit(3)
    assert len(kafka.read(line.sink)) == 3
    assert worker.log.count("partitions assigned") == 1


def test_a_record_that_fitted_only_compressed_is_kept_compressed(kafka, line):
    kafka.create(line.source)
    kafka.create(line.originals)
    large = [b"so many words " * count for count in (1_700_000, 200_000)]
    producer = kafka.producer(**{"compression.type": "zstd"})
    for value in large:
        producer.produce(line.source, value)
    assert producer.flush(30) == 0
    line.start()
    line.wait_for_commit(2)
    assert values(kafka, line.originals) == large


def test_a_recreated_topic_gives_new_ids(kafka, line):
    record = {"value": b"same", "timestamp": int(time.time() * 1000)}
    for count in (1, 2):
        kafka.create(line.source)
        kafka.send(line.source, [record])
        worker = line.start()
        wait_for(lambda count=count: len(kafka.read(line.sink)) == count, "the record")
        worker.terminate()
        kafka.delete(line.source)
    first, second = kafka.read(line.sink)
    assert headers_of(first)["guardrail-id"] != headers_of(second)["guardrail-id"]


def test_a_producer_outlives_its_two_billion_sequence_numbers(kafka, line):
    kafka.create(line.sink)
    kafka.send(line.sink, [b"earlier"])
    place = TopicPartition(line.sink, 0)

    async def send_across_the_wrap():
        producer = KafkaProducer({"bootstrap_servers": kafka.address}, "none", None)
        try:
            await producer.start()
            assert await producer.partition_count(line.sink) == 1
            producer._producer._sequences[place] = 2**31 - 3
            writes = [Message(line.sink, None, b"later")] * 2
            for offset in (1, 3, 5):
                batch = producer.batch(writes, 1000, compress=False)
                assert await producer.send({place: batch}) == [offset]
        finally:
            await producer.close()

    asyncio.run(send_across_the_wrap())
    assert line.values() == [b"earlier", *[b"later"] * 6]


def test_the_worker_outlives_its_broker(broker, kafka, line):
    kafka.create(line.source)
    kafka.send(line.source, BACKLOG)
    worker = line.start()
    wait_for(line.committed, "a first commit")
    broker.kill()
    try:
        wait_for(lambda: worker.get("/readyz")[0] == 503, "the worker to notice")
        assert worker.get("/healthz")[0] == 200
    finally:
        broker.start()
    wait_for(lambda: worker.metric("guardrail_records_total") >= len(BACKLOG), "the rest", 120)
    wait_for(lambda: worker.metric("guardrail_lag_records") == 0, "the last batch")
    assert list(dict.fromkeys(values(kafka, line.sink))) == MASKED
    worker.wait_until_ready()
    assert "a@example.com" not in worker.log

"""Batches that would not fit in memory are read a record at a time, whatever their codec."""

import json

import pytest

from tests.support import costly, hostile
from tests.support.hostile import MEGABYTE
from tests.support.memory import MOST_BYTES, cap_memory, peak_memory
from tests.support.monitor import BOTH, quarantine

pytestmark = pytest.mark.kafka


@pytest.fixture
def worker(line, kafka):
    kafka.create(line.source, max_message_bytes=100 * MEGABYTE)
    worker = line.start(roles=BOTH, pipeline={"policy": "logs"})
    cap_memory(worker.process.pid)
    yield worker
    assert peak_memory(worker.process.pid) < MOST_BYTES


def send_one_batch(kafka, topic, records, codec):
    sizes = dict.fromkeys(("message.max.bytes", "batch.size"), hostile.LARGEST)
    producer = kafka.producer(**sizes, **{"compression.type": codec, "linger.ms": 60_000})
    # Until it knows the partition's leader, the producer may cut a batch short.
    producer.list_topics(topic, 30)
    for record in records:
        producer.produce(topic, **record)
    assert producer.flush(120) == 0


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd", "none"])
def test_the_records_of_a_large_batch_keep_their_content(line, kafka, worker, codec):
    records = [
        {
            "key": b"k%d" % n if n % 2 else None,
            "value": b"%d ada@example.com " % n + b"and more " * 5000 if n % 50 else None,
            "headers": [("n", b"%d" % n), ("nil", None)],
            "timestamp": 4_000_000_000 + n % 7,
        }
        for n in range(200)
    ]
    send_one_batch(kafka, line.source, records, codec)
    line.wait_for_commit(len(records))
    assert [
        (e.key(), e.value(), e.headers()[:2], e.timestamp()[1]) for e in kafka.read(line.sink)
    ] == [
        (key, value and value.replace(b"ada@example.com", b"[EMAIL]"), headers, timestamp)
        for key, value, headers, timestamp in map(dict.values, records)
    ]
    assert worker.metric("guardrail_records_total", action="pass") == len(records)


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_an_oversized_record_is_kept_as_its_batch_and_spares_its_neighbours(
    line, kafka, worker, codec
):
    values = [b"before", b"a" * 300 * MEGABYTE, b"after"]
    send_one_batch(kafka, line.source, [{"value": each} for each in values], codec)
    line.wait_for_commit(3)
    assert line.values() == [b"before", b"after"]
    (entry,) = map(json.loads, line.values(line.quarantine))
    assert (entry["cause"], entry["source"]["offset"]) == ("too_large", 1)
    (original,) = kafka.read(line.originals)
    assert ("guardrail-original", b"batch") in original.headers()

    # A retry must not take the stored batch for the record.
    kafka.truncate(line.source, 0, 3)
    (answer,) = quarantine(worker, "retry", entry["id"], "--json", code=1)
    assert answer["outcome"] == "unreadable"


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (costly.TEXTS["numbers deep under a cue"], MEGABYTE),
        (costly.MEDIA["an image beside wide text"], 16 * MEGABYTE),
        (costly.MEDIA["an image in 60 layers of strings"], 16 * MEGABYTE),
    ],
    ids=["numbers", "wide image", "image in layers"],
)
def test_the_payloads_that_take_the_most_memory_fit(line, kafka, worker, make, size):
    hostile.send(kafka, line.source, {"value": make(size).encode()}, copies=2)
    line.wait_for_commit(2)
    assert not worker.logged("MemoryError")


def test_a_snappy_block_too_large_to_open_is_quarantined(line, kafka, worker):
    hostile.send(kafka, line.source, {"value": b"a" * 200 * MEGABYTE}, codec="snappy")
    kafka.send(line.source, [b"after"])
    line.wait_for_commit(2)
    assert line.values() == [b"after"]
    assert worker.metric("guardrail_records_total", action="unreadable") == 1


def test_large_records_that_are_not_compressed_are_quarantined(line, kafka, worker):
    hostile.send(kafka, line.source, {"value": b"a " * 20 * MEGABYTE}, copies=3, codec="none")
    line.wait_for_commit(3)
    assert worker.metric("guardrail_records_total", action="unreadable") == 3

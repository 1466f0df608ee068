"""A topic that we create keeps what we write, and one that does not is loud and counted."""

import json
import time
import uuid

import pytest

from tests.conftest import lacking
from tests.support.apache_kafka import missing_programs
from tests.support.client import Client
from tests.support.monitor import ATTACK, BOTH, chat, quarantine
from tests.support.processes import wait_for
from tests.support.secured_kafka import SecuredKafka

pytestmark = pytest.mark.kafka

DAY = 86_400_000
EXPIRING = "guardrail_expiring_writes_total"
ANY_TIME = {"message_timestamp_before_max_ms": 2**62, "message_timestamp_after_max_ms": 2**62}
# What a topic has on a broker with the usual defaults.
USUAL = {
    **ANY_TIME,
    "message_timestamp_type": "CreateTime",
    "retention_bytes": -1,
    "retention_ms": 7 * DAY,
}


@pytest.fixture(scope="module")
def hasty_broker(tmp_path_factory):
    """It applies retention at once, and each of its defaults loses or changes records."""
    if missing := missing_programs():
        lacking(f"Apache Kafka needs {missing}")
    settings = {
        "log.initial.task.delay.ms": 0,
        "log.retention.check.interval.ms": 200,
        "log.retention.bytes": 0,
        "log.message.timestamp.type": "LogAppendTime",
        "log.message.timestamp.before.max.ms": DAY,
        "min.insync.replicas": 2,
    }
    with SecuredKafka(tmp_path_factory.mktemp("hasty"), settings) as running:
        yield running


@pytest.fixture
def kafka(hasty_broker):
    return Client(hasty_broker.address)


def aged(days, count=1, value=b"hello"):
    return [{"value": value, "timestamp": int(time.time() * 1000 - days * DAY)}] * count


def wait_for_retention(kafka, line):
    """Returns once the broker has checked every topic."""
    kafka.create(probe := f"probe.{uuid.uuid4().hex}", **USUAL)
    # The first may go in a check that had already passed the other topics.
    for _ in range(2):
        kafka.send(probe, aged(10))
        wait_for(lambda: not kafka.read(probe), "the broker to delete an old record")


def create_topics(kafka, line, **sink):
    kafka.create(line.source, **USUAL | {"retention_ms": -1})
    kafka.create(line.sink, **USUAL | sink)
    for topic in (line.quarantine, line.originals, *line.side_topics):
        kafka.create(topic, **USUAL)


def errors(worker, event):
    entries = worker.logged(event)
    assert {each["level"] for each in entries} <= {"error"}
    return [(each["pipeline"], each["topic"]) for each in entries], sum(
        each["records"] for each in entries
    )


@pytest.mark.parametrize("days", [10, 20_000, -2], ids=["old", "ancient", "future"])
def test_created_topics_keep_records_and_their_timestamps_along_a_chain(kafka, line, days):
    # A record of today keeps the older ones of its segment in a source with the usual retention.
    kafka.create(line.source, **USUAL)
    kafka.send(line.source, [*aged(0, value=chat(ATTACK)), *aged(days, value=b"\xff\0\1")])
    kafka.send(line.source, sent := aged(days, 500))
    middle = f"{line.prefix}.middle"
    chain = [
        {"name": "last", "source": middle, "sink": line.sink},
        {"name": "main", "source": line.source, "sink": middle},
    ]
    worker = line.start(pipelines=chain)
    line.wait_for_commit(502)
    wait_for_retention(kafka, line)
    assert len(kafka.read(middle)) == 500
    wait_for(lambda: kafka.committed(f"{line.prefix}.relay.last") == 500, "the chain's end")
    wait_for_retention(kafka, line)
    kept = [each.timestamp()[1] for each in kafka.read(line.sink)]
    assert kept == [each["timestamp"] for each in sent]
    assert len(line.values(line.quarantine)) == 2
    assert line.values(line.originals) == [b"\xff\0\1"]
    assert worker.metric(EXPIRING) == 0
    assert kafka.config(line.sink)["min.insync.replicas"] == "1"


@pytest.mark.parametrize("delivery", ["at_least_once", "exactly_once"])
def test_a_sink_that_expires_records_on_arrival_is_loud_and_counted(kafka, line, delivery):
    create_topics(kafka, line)
    kafka.send(line.source, aged(10, 500))
    worker = line.start(kafka={"delivery": delivery})
    line.wait_for_commit(500)
    kafka.send(line.source, [*aged(10, 3), *aged(6, 20), *aged(0, 20)])
    line.wait_for_commit(543)
    wait_for(lambda: worker.metric(EXPIRING, pipeline="main") == 503, "the count")
    assert worker.terminate() == 0
    places, records = errors(worker, "expires records on arrival")
    assert (set(places), records) == ({("main", line.sink)}, 503)


@pytest.mark.parametrize(
    "options",
    [
        {"retention_ms": -1},
        {"cleanup_policy": "compact"},
        {"message_timestamp_type": "LogAppendTime"},
    ],
    ids=str,
)
def test_a_sink_that_keeps_old_records_raises_no_alarm(kafka, line, options):
    create_topics(kafka, line, **options)
    worker = line.start()
    kafka.send(line.source, [{**each, "key": b"k"} for each in aged(10)])
    line.wait_for_commit(1)
    wait_for_retention(kafka, line)
    assert (line.values(), worker.metric(EXPIRING)) == ([b"hello"], 0)
    assert bool(worker.logged("replaces timestamps")) == ("message_timestamp_type" in options)


def test_a_retention_that_is_asked_for_applies_and_a_change_to_it_is_seen(kafka, line):
    kafka.create(line.source, **USUAL | {"retention_ms": -1})
    worker = line.start(topics={"retention_hours": 720})
    assert kafka.config(line.sink)["retention.ms"] == str(30 * DAY)
    kafka.send(line.source, aged(10, 5))
    line.wait_for_commit(5)
    assert worker.metric(EXPIRING) == 0
    kafka.configure(line.sink, "retention.ms", DAY)
    wait_for(lambda: worker.metric(EXPIRING) == 5, "the deletion to be seen")
    wait_for(lambda: worker.logged('"retention_hours": 24'), "the new retention to be read")
    kafka.send(line.source, aged(2, 7))
    wait_for(lambda: errors(worker, "on arrival")[1] == 7, "the old records to be logged")
    assert worker.metric(EXPIRING) == 12


def test_what_a_size_limit_deletes_at_once_is_counted_in_any_topic(kafka, line):
    create_topics(kafka, line, retention_bytes=0)
    kafka.configure(line.originals, "retention.bytes", 0)
    worker = line.start()
    kafka.send(line.source, [*aged(0, 50), b"\xff\0\1"])
    wait_for(lambda: worker.metric(EXPIRING) == 51, "the deletions to be seen")
    places, records = errors(worker, "deleted records just after")
    assert (set(places), records) == ({("main", line.sink), ("main", line.originals)}, 51)


def test_without_the_right_to_see_the_retention_the_loss_is_counted_all_the_same(
    kafka, line, hasty_broker
):
    create_topics(kafka, line, retention_ms=DAY)
    line.grant_least(hasty_broker)
    worker = line.start(kafka=hasty_broker.through_proxy)
    kafka.send(line.source, [*aged(10, 4), *aged(2, 30)])
    wait_for(lambda: worker.metric(EXPIRING) == 34, "the count")
    assert line.values() == []
    assert "DescribeConfigs" in worker.logged("on arrival")[0]["assumed"]
    assert errors(worker, "deleted records just after") == ([("main", line.sink)], 30)


@pytest.mark.parametrize("is_ours", [True, False], ids=["created", "existing"])
def test_an_old_record_that_is_released_is_kept_or_counted(kafka, line, is_ours):
    if is_ours:
        kafka.create(line.source, **USUAL | {"retention_ms": -1})
    else:
        create_topics(kafka, line)
    worker = line.start(roles=BOTH)
    kafka.send(line.source, aged(10, value=chat(ATTACK)))
    (entry,) = wait_for(lambda: line.values(line.quarantine), "the quarantine record")
    (row,) = quarantine(worker, "release", json.loads(entry)["id"], "--force", "--json")
    assert row["outcome"] == "delivered"
    wait_for_retention(kafka, line)
    assert (len(line.values()), worker.metric(EXPIRING)) == ((1, 0) if is_ours else (0, 1))
    assert errors(worker, "on arrival")[0] == [("main", line.sink)] * (not is_ours)

"""Apache Kafka and the in-memory twin keep the same contract."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from guardrail.kafka.errors import FencedError, RecordTooLargeError, TopicError
from guardrail.kafka.records import Message
from guardrail.kafka.writer import BatchWriter
from tests.support.brokers import until


class Listener:
    def __init__(self):
        self.partitions, self.gaps = None, []

    async def revoked(self):
        self.partitions = None

    def assigned(self, partitions):
        self.partitions = partitions

    def expired(self, *gap):
        self.gaps.append(gap)


class Clients(AsyncExitStack):
    def __init__(self, broker):
        super().__init__()
        self.broker, self.topic, self.group = broker, f"{broker.prefix}.a", f"{broker.prefix}.g"
        broker.create(self.topic, max_message_bytes=1000)

    async def consumer(self):
        consumer, self.listener = self.broker.connect().consumer(self.group, self.topic), Listener()
        self.push_async_callback(consumer.leave)
        await consumer.join(self.listener)
        await until(lambda: self.listener.partitions == [0])
        self.found = await consumer.begin([0])
        return consumer

    async def producer(self, transactional_id=None):
        producer = self.broker.connect().producer(transactional_id)
        self.push_async_callback(producer.close)
        await producer.start()
        return producer

    async def write(self, producer, *values, topic=None):
        messages = [Message(topic or self.topic, None, each, partition=0) for each in values]
        return await BatchWriter(producer).write(messages, lambda _: None)


@pytest.fixture
def run(either_broker):
    async def with_clients(scenario):
        async with Clients(either_broker) as clients, asyncio.timeout(90):
            await scenario(clients)

    return lambda scenario: asyncio.run(with_clients(scenario))


async def next_values(consumer):
    while not (fetched := await consumer.fetch(10**6, 0.2)):
        pass
    return [each.value for each in fetched[0]]


def test_a_group_resumes_at_its_commit_and_not_at_its_position(run):
    async def scenario(it):
        it.broker.send(it.topic, [b"a", b"b", b"c"])
        first = await it.consumer()
        assert (it.found, await next_values(first)) == ({}, [b"a", b"b", b"c"])
        assert (await first.position(0), first.end(0)) == (3, 3)
        await first.commit({0: 1})
        await first.leave()
        second = await it.consumer()
        assert (it.found, await next_values(second)) == ({0: 1}, [b"b", b"c"])

    run(scenario)


def test_a_paused_partition_gives_nothing_and_a_seek_reads_again(run):
    async def scenario(it):
        it.broker.send(it.topic, [b"a", b"b"])
        consumer = await it.consumer()
        await next_values(consumer)
        consumer.seek(0, 1)
        consumer.pause(0)
        assert await consumer.fetch(10**6, 0.3) == {}
        consumer.resume(0)
        assert await next_values(consumer) == [b"b"]

    run(scenario)


def test_expired_records_are_reported(run):
    async def scenario(it):
        it.broker.send(it.topic, [b"a", b"b", b"c"])
        it.broker.truncate(it.topic, 2)
        consumer = await it.consumer()
        consumer.seek(0, 0)
        assert (await next_values(consumer), it.listener.gaps) == ([b"c"], [(0, 0, 2)])
        admin = it.broker.admin()
        it.push_async_callback(admin.close)
        assert await admin.start_offsets([it.topic]) == {it.topic: {0: 2}}
        assert await admin.end_offsets([it.topic]) == {it.topic: {0: 3}}
        assert "retention.ms" in (await admin.topic_options([it.topic]))[it.topic]

    run(scenario)


def test_a_refused_record_costs_neither_its_neighbours_nor_their_order(run):
    async def scenario(it):
        producer = await it.producer()
        written, (refused,) = await it.write(producer, b"a", b"b", bytes(2000), b"c")
        assert isinstance(refused.error, RecordTooLargeError)
        assert [(each.offset, len(each.messages)) for each in written] == [(0, 2), (2, 1)]
        assert it.broker.values(it.topic) == [b"a", b"b", b"c"]

    run(scenario)


def test_a_missing_topic_is_no_records_fault(run):
    async def scenario(it):
        _, (refused,) = await it.write(await it.producer(), b"a", topic=f"{it.topic}.missing")
        assert (type(refused.error), refused.error.reason) == (
            TopicError,
            "UnknownTopicOrPartitionError",
        )

    run(scenario)


def test_a_transaction_is_all_or_nothing_with_its_offset(run):
    async def scenario(it):
        consumer, producer = await it.consumer(), await it.producer(it.group)
        await producer.begin()
        await it.write(producer, b"aborted")
        await producer.abort()
        await producer.begin()
        await it.write(producer, b"committed")
        await producer.commit(consumer, (0, 7))
        await until(lambda: it.broker.committed(it.group) == 7)
        await until(lambda: it.broker.values(it.topic) == [b"committed"])

    run(scenario)


def test_a_new_producer_fences_the_last_one_with_its_id(run):
    async def scenario(it):
        old = await it.producer(it.group)
        await old.begin()
        await it.write(old, b"late")
        await it.producer(it.group)
        with pytest.raises(FencedError):
            await old.commit()
        assert it.broker.values(it.topic) == []

    run(scenario)

"""The applications around the worker, with librdkafka, which shares no code with it."""

import uuid

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

from tests.support.processes import wait_for

_LARGEST = 30_000_000


class Client:
    def __init__(self, address):
        self.address = address
        self._settings = {"bootstrap.servers": address, "log_level": 0}
        self._admin = AdminClient(self._settings)

    def producer(self, **settings):
        return Producer(
            {
                **self._settings,
                "message.max.bytes": _LARGEST,
                "enable.idempotence": True,
                **settings,
            }
        )

    def create(self, topic, partitions=1, **config):
        config = {name.replace("_", "."): str(value) for name, value in config.items()}
        self._admin.create_topics([NewTopic(topic, partitions, 1, config=config)])[topic].result()
        wait_for(lambda: self.partitions(topic) == partitions, f"the topic {topic}")

    def delete(self, topic):
        self._admin.delete_topics([topic])[topic].result()
        wait_for(lambda: not self.partitions(topic), f"{topic} to go")

    def configure(self, topic, name, value):
        entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self._admin.incremental_alter_configs([resource])[resource].result()

    def config(self, topic):
        resource = ConfigResource("topic", topic)
        entries = self._admin.describe_configs([resource])[resource].result()
        return {name: entry.value for name, entry in entries.items()}

    def partitions(self, topic):
        found = self._admin.list_topics(timeout=10).topics.get(topic)
        return len(found.partitions) if found else 0

    def send(self, topic, records):
        """Each record is a value, or a dict of `Producer.produce` arguments."""
        errors = []
        producer = self.producer(**{"batch.size": 500_000})
        for count, record in enumerate(records):
            arguments = record if isinstance(record, dict) else {"value": record}
            producer.produce(topic, on_delivery=lambda error, _: errors.append(error), **arguments)
            if count % 20_000 == 19_999:
                producer.flush(60)
        assert producer.flush(60) == 0
        assert not any(errors), next(filter(None, errors))

    def read(self, topic):
        """Everything in the topic now, each partition in order."""
        consumer = Consumer(
            {**self._settings, "group.id": uuid.uuid4().hex, "enable.partition.eof": True}
            | {"enable.auto.commit": False, "fetch.wait.max.ms": 20}
        )
        unfinished = set(range(self.partitions(topic)))
        consumer.assign([TopicPartition(topic, number, -2) for number in unfinished])
        records = []
        while unfinished:
            message = consumer.poll(30)
            assert message is not None, f"no end to {topic}"
            if message.error():
                assert message.error().name() == "_PARTITION_EOF", message.error()
                unfinished.discard(message.partition())
            else:
                records.append(message)
        consumer.close()
        return sorted(records, key=lambda each: (each.partition(), each.offset()))

    def committed(self, group):
        """The sum of the group's committed offsets."""
        futures = self._admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
        return sum(max(each.offset, 0) for each in futures[group].result().topic_partitions)

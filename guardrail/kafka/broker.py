"""This module implements `Broker` for Apache Kafka."""

from guardrail.config.model import KafkaSettings
from guardrail.kafka.connection import connection
from guardrail.kafka.consumer import GroupConsumer
from guardrail.kafka.producer import KafkaProducer


class KafkaBroker:
    """Its clients share the credentials that were read when it was made."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._connection = connection(kafka)

    def consumer(self, group: str, topic: str) -> GroupConsumer:
        return GroupConsumer(self._kafka, self._connection, group, topic)

    def producer(self, transactional_id: str | None = None) -> KafkaProducer:
        return KafkaProducer(self._connection, self._kafka.compression, transactional_id)

"""A Kafka-speaking broker inside this process, for the demo and for quick tests.

It is librdkafka's mock: it keeps 5 MiB a partition in memory, and proves nothing about delivery.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yields the broker's loopback address."""
    # The broker lives as long as the client that owns it.
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    try:
        (broker,) = owner.list_topics(timeout=10).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        owner.close()

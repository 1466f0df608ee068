"""Kafka records that could take a worker down, and the producers that send them."""

from typing import NamedTuple

from tests.support import costly

MEGABYTE = 1_000_000
LARGEST = 400 * MEGABYTE


class Hostile(NamedTuple):
    name: str
    # Makes the arguments of `Producer.produce`.
    make: object
    # Why it is unreadable, or None if it must be inspected.
    cause: str | None = None
    copies: int = 1


def _value(shapes, name, size):
    return lambda: {"value": shapes[name](size).encode()}


RECORDS = [
    Hostile("long keys", _value(costly.TEXTS, "findings under long keys", MEGABYTE)),
    Hostile("false image", _value(costly.MEDIA, "words posing as an image", 4 * MEGABYTE)),
    Hostile("image", _value(costly.MEDIA, "an image", 16 * MEGABYTE), copies=3),
    Hostile("300 MB", lambda: {"value": b"a" * 300 * MEGABYTE}, "too_large"),
    Hostile("30 MB", lambda: {"value": b"a " * 15 * MEGABYTE}, "too_large", copies=30),
    Hostile("header", lambda: {"headers": [("h", b"::1 " * 750_000)]}, "metadata_too_large"),
    Hostile("headers", lambda: {"headers": [("h", b"")] * 5000}, "metadata_too_large"),
    Hostile("key", lambda: {"key": b"::1 " * 750_000}, "metadata_too_large"),
]


def send(kafka, topic, arguments, copies=1, codec="zstd"):
    """Send copies of one record, each in a compressed batch of its own."""
    errors = []
    producer = kafka.producer(**{"message.max.bytes": LARGEST, "compression.type": codec})
    for _ in range(copies):
        producer.produce(topic, on_delivery=lambda error, _: errors.append(error), **arguments)
        assert producer.flush(120) == 0
    assert errors == [None] * copies

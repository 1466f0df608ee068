"""Failures whose messages are ours, and so are safe to print."""


class StartupError(Exception):
    """The worker can't start. The message is complete and safe to print."""


class CredentialsError(OSError):
    """A certificate, password or token can't be had.

    It is an OSError because aiokafka then tries the connection again.
    """


class TopicError(Exception):
    """A whole topic takes no writes, and the producer that found out can't be used again."""

    def __init__(self, topic: str, reason: str) -> None:
        super().__init__(topic, reason)
        self.topic = topic
        self.reason = reason


class RecordError(TopicError):
    """The broker refused a record, say as too large, but the topic would take others."""

"""A pipeline with topics of its own on the shared broker."""

import uuid

from tests.support.processes import wait_for
from tests.support.worker import WorkerProcess


class Line:
    """One pipeline with topics and a group of its own on the shared broker."""

    def __init__(self, kafka, folder, stack):
        self._kafka, self._folder, self._stack = kafka, folder, stack
        self.prefix = f"t{uuid.uuid4().hex[:8]}"
        self.source, self.sink = f"{self.prefix}.in", f"{self.prefix}.out"
        self.quarantine = f"{self.prefix}.quarantine"
        self.originals = f"{self.prefix}.unreadable.main"
        self.side_topics = f"{self.prefix}.samples", f"{self.prefix}.audit"

    def config(self, policy=None, pipeline=None, topics=None, kafka=None, **settings):
        return {
            "kafka": {
                "bootstrap_servers": self._kafka.address,
                "group": self.prefix,
                "session_timeout_seconds": 6,
                **(kafka or {}),
            },
            "pipelines": [
                {"name": "main", "source": self.source, "sink": self.sink, **(pipeline or {})}
            ],
            "policies": {"llm": policy or {}},
            "topics": {"prefix": f"{self.prefix}.", **(topics or {})},
            "monitor": {"leakage": {"ner": False}},
            "log_level": "debug",
            **settings,
        }

    def start(self, *options, wait=True, process=None, roles=("relay",), **settings):
        """`process` is more arguments for `WorkerProcess`."""
        config = self.config(**settings)
        worker = WorkerProcess(self._folder, config, *options, roles=roles, **(process or {}))
        self._stack.enter_context(worker)
        return worker.wait_until_ready() if wait else worker

    def values(self, topic=None):
        return [each.value() for each in self._kafka.read(topic or self.sink)]

    def create_topics(self, partitions=1):
        for topic in (self.source, self.sink, self.quarantine, self.originals, *self.side_topics):
            self._kafka.create(topic, partitions)

    def create_monitor_topics(self):
        for name in ("reviews", "alerts", "baselines"):
            self._kafka.create(f"{self.prefix}.{name}")

    def grant_least(self, broker, exactly_once=False, monitor=False):
        if monitor:
            broker.grant_monitor(self.prefix, self.sink, exactly_once)
        written = (self.sink, self.quarantine, self.originals, *self.side_topics)
        broker.grant_least(self.prefix, self.source, written, exactly_once)

    def committed(self):
        return self._kafka.committed(f"{self.prefix}.relay.main")

    def wait_for_commit(self, count):
        wait_for(lambda: self.committed() == count, f"{count} records to be committed", 120)

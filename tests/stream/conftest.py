import uuid
from contextlib import ExitStack

import pytest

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

    def start(self, policy=None, pipeline=None, topics=None, wait=True, **settings):
        config = {
            "kafka": {
                "bootstrap_servers": self._kafka.address,
                "group": self.prefix,
                "session_timeout_seconds": 6,
            },
            "pipelines": [
                {"name": "main", "source": self.source, "sink": self.sink, **(pipeline or {})}
            ],
            "policies": {"llm": policy or {}},
            "topics": {"prefix": f"{self.prefix}.", **(topics or {})},
            "log_level": "debug",
            **settings,
        }
        worker = self._stack.enter_context(WorkerProcess(self._folder, config))
        return worker.wait_until_ready() if wait else worker

    def committed(self):
        return self._kafka.committed(f"{self.prefix}.relay.main")

    def wait_for_commit(self, count):
        wait_for(lambda: self.committed() == count, f"{count} records to be committed", 120)


@pytest.fixture
def line(kafka, tmp_path):
    with ExitStack() as stack:
        yield Line(kafka, tmp_path, stack)

"""What the Kafka benchmarks share: a broker, and the relays that are compared on it."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psutil

from benchmarks.release import RELEASE, unpacked
from tests.support.apache_kafka import ApacheKafka
from tests.support.client import Client
from tests.support.worker import WorkerProcess

PARTITIONS = 3


class Contender(NamedTuple):
    process: psutil.Process
    group: str
    sink: str

    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    def peak_megabytes(self):
        """The kernel's high-water mark of resident memory. Linux only."""
        with open(f"/proc/{self.process.pid}/status") as status:
            (line,) = (each for each in status if each.startswith("VmHWM"))
        return int(line.split()[1]) * 1024 / 1e6


class Rig:
    def __init__(self, folder, client, stack):
        self.client = client
        self._folder, self._stack = folder, stack

    def bare(self, source):
        group, sink = f"{source}.bare", f"{source}.bare.out"
        self.client.create(sink, PARTITIONS)
        command = [sys.executable, "-m", "benchmarks.bare_relay", self.client.address]
        process = self._stack.enter_context(subprocess.Popen([*command, group, source, sink]))
        self._stack.callback(process.kill)
        return Contender(psutil.Process(process.pid), group, sink)

    def worker(self, source, policy, delivery="at_least_once", is_release=False):
        name = f"{source}.{RELEASE if is_release else delivery}"
        config = {
            # Each relay is suspended while another is measured. With a group and topics of its own,
            # its monitor neither waits for a suspended one nor takes over that one's work.
            "kafka": {
                "bootstrap_servers": self.client.address,
                "group": name,
                "delivery": delivery,
                "session_timeout_seconds": 600,
            },
            "topics": {"prefix": f"{name}."},
            "monitor": {"leakage": {"ner": False}},
            "watchdog": {"stall_seconds": 600},
            "pipelines": [
                {"name": name, "source": source, "sink": f"{name}.out", "policy": policy}
            ],
        }
        folder = unpacked(self._folder) if is_release else self._folder
        worker = WorkerProcess(folder, config, roles=("relay", "monitor"))
        self._stack.enter_context(worker).wait_until_ready()
        return Contender(psutil.Process(worker.process.pid), f"{name}.relay.{name}", f"{name}.out")

    def fill(self, topic, values):
        self.client.send(topic, ({"key": b"c%d" % n, "value": v} for n, v in enumerate(values)))

    def wait_until_committed(self, contender, total):
        deadline = time.monotonic() + 900
        while self.client.committed(contender.group) < total:
            assert time.monotonic() < deadline, f"{contender.group} did not finish"
            time.sleep(0.05)

    def catch_up(self, contender, total):
        """Wake a suspended relay, and return its CPU and wall seconds through the backlog."""
        cpu, wall = contender.cpu_seconds(), time.monotonic()
        contender.process.resume()
        self.wait_until_committed(contender, total)
        contender.process.suspend()
        return contender.cpu_seconds() - cpu, time.monotonic() - wall


@contextmanager
def running_rig():
    with (
        tempfile.TemporaryDirectory() as folder,
        ApacheKafka(folder, fully_compiled=True) as broker,
        ExitStack() as stack,
    ):
        yield Rig(folder, Client(broker.address), stack)

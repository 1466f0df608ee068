"""The worker's CPU per 1 KB chat request, beside a bare aiokafka relay, on Apache Kafka."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

import psutil

from benchmarks.traffic import chat_requests
from tests.support.apache_kafka import ApacheKafka
from tests.support.client import Client
from tests.support.worker import WorkerProcess

_PARTITIONS = 3
_WARM_UP = 3000
_MOST_TIMES_BARE = 10
_MOST_MEGABYTES = 250


def start_both(stack, folder, client):
    for topic in ("in", "bare.out"):
        client.create(topic, _PARTITIONS)
    arguments = [client.address, "bare", "in", "bare.out"]
    bare = stack.enter_context(
        subprocess.Popen([sys.executable, "-m", "benchmarks.bare_relay", *arguments])
    )
    stack.callback(bare.kill)
    config = {
        "kafka": {"bootstrap_servers": client.address, "session_timeout_seconds": 120},
        "pipelines": [{"name": "chat", "source": "in", "sink": "out", "policy": "llm"}],
    }
    worker = stack.enter_context(WorkerProcess(folder, config)).wait_until_ready()
    return {
        "bare": psutil.Process(bare.pid),
        "guardrail.relay.chat": psutil.Process(worker.process.pid),
    }


def cpu_to_catch_up(client, group, process, total):
    """Wake one relay, with the other suspended, and time it through the backlog."""
    before = sum(process.cpu_times()[:2])
    process.resume()
    deadline = time.monotonic() + 300
    while client.committed(group) < total:
        assert time.monotonic() < deadline, f"{group} did not finish"
        time.sleep(0.25)
    process.suspend()
    return sum(process.cpu_times()[:2]) - before


def measure(client, relays, records, rounds):
    total = 0
    for process in relays.values():
        process.suspend()
    for seed, count in enumerate([_WARM_UP, *[records] * rounds]):
        values = list(chat_requests(count, seed))
        assert len(set(values)) == count
        client.send("in", ({"key": b"c%d" % n, "value": value} for n, value in enumerate(values)))
        total += count
        bare, worker = (
            cpu_to_catch_up(client, group, process, total) / count * 1e6
            for group, process in relays.items()
        )
        if seed:
            size = statistics.mean(map(len, values))
            print(f"{size:.0f} B: bare {bare:.1f} µs, worker {worker:.1f} µs, {worker / bare:.1f}×")
            yield bare, worker


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000, help="per round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ApacheKafka(folder) as broker:
        client = Client(broker.address)
        with ExitStack() as stack:
            relays = start_both(stack, folder, client)
            rounds = list(measure(client, relays, options.records, options.rounds))
            megabytes = peak_megabytes(relays["guardrail.relay.chat"])
    bare, worker = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(worker / bare for bare, worker in rounds)
    print(
        f"median: bare {bare:.1f} µs, worker {worker:.1f} µs, {ratio:.1f}×; peak {megabytes:.0f} MB"
    )
    if ratio > _MOST_TIMES_BARE or megabytes >= _MOST_MEGABYTES:
        sys.exit(f"over the budget of {_MOST_TIMES_BARE}× and {_MOST_MEGABYTES} MB")


def peak_megabytes(process):
    """The kernel's high-water mark of resident memory. Linux only."""
    with open(f"/proc/{process.pid}/status") as status:
        (line,) = (each for each in status if each.startswith("VmHWM"))
    return int(line.split()[1]) * 1024 / 1e6


if __name__ == "__main__":
    main()

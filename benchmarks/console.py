"""The review queue at 100,000 items: `python -m benchmarks.console`.

A real server reads them from Apache Kafka. Its peer for a query is Python going once through a
list of the same rows, and for the rebuild a bare consumer that only parses the JSON.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from dataclasses import asdict
from itertools import islice

import psutil

from benchmarks.traffic import chat_requests
from guardrail import Guard
from tests.api.server import Server
from tests.console.items import ATTACK, record
from tests.support.apache_kafka import ApacheKafka
from tests.support.client import Client

_TOPIC = "guardrail.quarantine"
_REPEATS = 20


def blocked_records(count):
    """Chat requests of about 1 KB with the guard's own reasons, spread over the last day."""
    guard, rng, copies = Guard(), random.Random(0), []
    for request in map(json.loads, chat_requests(500, seed=0)):
        request["messages"][-1]["content"] += f" {ATTACK}. {request['messages'][1]['content']}"
        copies.append(guard.check(request).review_copy)
    start = round(time.time() * 1000) - 86_400_000
    for number in range(count):
        copy = rng.choice(copies)
        fields = {"pipeline": rng.choice("abc"), "tenant": f"{rng.randrange(1000):016x}"}
        value = record(copy.text, map(asdict, copy.reasons), score=rng.random(), **fields)
        at = start + number * 86_400_000 // count
        yield {"key": value["id"], "value": json.dumps(value), "timestamp": at}


def cost(work, cpu_seconds):
    """The mean CPU time and the median wall time, in milliseconds."""
    before, walls = cpu_seconds(), []
    for _ in range(_REPEATS):
        started = time.perf_counter()
        work()
        walls.append(time.perf_counter() - started)
    return (cpu_seconds() - before) / _REPEATS * 1000, statistics.median(walls) * 1000


def measure(client, server, count):
    process = psutil.Process(server.process.pid)

    def cpu_seconds():
        return sum(process.cpu_times()[:2])

    def ask(route, **body):
        status, answer = server.post(
            f"/console/api/{route}", body, {"Content-Type": "application/json"}
        )
        assert status == 200, answer
        return answer

    started = time.process_time()
    assert sum(1 for each in client.scan(_TOPIC) if json.loads(each.value())) == count
    bare = time.process_time() - started
    cpu, wall, memory = cpu_seconds(), time.monotonic(), process.memory_info().rss
    while json.loads(server.get("/console/api/status")[1])["queue"]["open"] < count:
        time.sleep(0.5)
    cpu, wall, memory = (
        cpu_seconds() - cpu,
        time.monotonic() - wall,
        process.memory_info().rss - memory,
    )
    print(f"rebuild: {cpu:.1f} s CPU ({cpu / bare:.1f} x a bare consumer), {wall:.1f} s wall,")
    print(f"         {memory / 1e6:.0f} MB more memory")

    rows = ask("search", limit=1000)["rows"]
    while len(rows) < count:
        rows += ask("search", limit=1000, after=[rows[-1]["at"], rows[-1]["id"]])["rows"]
    scan, _ = cost(lambda: [r for r in rows if "absent" in r["excerpt"].lower()], time.process_time)
    deep, ids = rows[-60], (each["id"] for each in rows)
    searches = {
        "first page": {},
        "middle page": {"after": [rows[count // 2]["at"], rows[count // 2]["id"]]},
        "last page": {"after": [deep["at"], deep["id"]]},
        "pipeline, reason and score": {"pipeline": "a", "group": "role_hijack", "min_score": 0.9},
        "one tenant": {"tenant": deep["tenant"]},
        "a common word": {"text": "instructions"},
        "an absent word": {"text": "absent"},
        "an absent Russian word": {"text": "забудь"},
    }
    calls = {
        name: lambda body=body: ask("search", status="open", **body)
        for name, body in searches.items()
    }
    calls |= {
        "the status, every 2 s": lambda: server.get("/console/api/status"),
        "the estimates, every 5 s": lambda: server.get("/console/api/quality"),
        "open an item": lambda: ask("item", id=next(ids)),
        "confirm 1": lambda: ask("verdicts", deed="confirm", ids=[next(ids)]),
        "confirm 250": lambda: ask("verdicts", deed="confirm", ids=[*islice(ids, 250)]),
    }
    print(f"{'':28}{'CPU ms':>8}{'wall ms':>9}  x a scan in Python ({scan:.0f} ms)")
    for name, call in calls.items():
        cpu, wall = cost(call, cpu_seconds)
        print(f"{name:28}{cpu:8.1f}{wall:9.1f}{cpu / scan:6.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000, help="at least 6,000")
    count = parser.parse_args().items
    with tempfile.TemporaryDirectory() as folder, ApacheKafka(folder) as broker:
        client = Client(broker.address)
        client.create(_TOPIC, 3)
        client.create("guardrail.reviews", 3)
        client.send(_TOPIC, blocked_records(count))
        with Server(folder, {"kafka": {"bootstrap_servers": broker.address}}) as server:
            measure(client, server.wait_until_ready(), count)


if __name__ == "__main__":
    main()

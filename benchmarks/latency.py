"""The time from sending a chat request to reading it, at a steady rate, through each relay."""

import argparse
import statistics
import sys
import time

from benchmarks.real_traffic import chat_requests
from benchmarks.rig import PARTITIONS, running_rig

_MOST_ADDED_MILLISECONDS = 3
_QUIET_SECONDS = 1


def trips(producer, consumer, topic, values, rate):
    """Milliseconds for each record that arrives; the blocked ones don't."""
    # A record is timed from when it was due, so a late sender hides no delay.
    start, sent, found = time.monotonic(), 0, []
    last = start + len(values) / rate
    while (now := time.monotonic()) < last + _QUIET_SECONDS:
        while sent < len(values) and start + sent / rate <= now:
            producer.produce(topic, values[sent], b"n%d" % sent, partition=sent % PARTITIONS)
            sent += 1
        if message := consumer.poll(0.001):
            assert not message.error(), message.error()
            now = time.monotonic()
            found.append((now - start - int(message.key()[1:]) / rate) * 1000)
            last = max(last, now)
    assert producer.flush(30) == 0
    assert 0.9 * len(values) < len(found) <= len(values), "records went astray"
    return found


def measure(rig, rate, seconds, rounds):
    """Yields each round's {route: (p50, p99, share of a core)}."""
    client = rig.client
    for topic in ("direct", "bare", "worker", "exact"):
        client.create(topic, PARTITIONS)
    routes = {
        "no relay": ("direct", None),
        "bare": ("bare", rig.bare("bare")),
        "worker": ("worker", rig.worker("worker", "llm")),
        "exactly once": ("exact", rig.worker("exact", "llm", "exactly_once")),
    }
    prompt = {"socket.nagle.disable": True}
    producer = client.producer(**prompt, **{"linger.ms": 0})
    consumers = {
        topic: client.consumer(relay.sink if relay else topic, **prompt)
        for topic, relay in routes.values()
    }
    # The first two rounds let Java compile the broker.
    for seed in range(-2, rounds):
        values = list(chat_requests(rate * seconds, seed + 2))
        figures = {}
        for name, (topic, relay) in routes.items():
            cpu = relay.cpu_seconds() if relay else 0
            cuts = statistics.quantiles(
                trips(producer, consumers[topic], topic, values, rate), n=100
            )
            figures[name] = (
                cuts[49],
                cuts[98],
                (relay.cpu_seconds() - cpu) / seconds if relay else 0,
            )
        if seed >= 0:
            print("p99:", ", ".join(f"{name} {p99:.1f}" for name, (_, p99, _) in figures.items()))
            yield figures
    for consumer in consumers.values():
        consumer.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=1000, help="records a second")
    parser.add_argument("--seconds", type=int, default=8, help="per relay and round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with running_rig() as rig:
        rounds = list(measure(rig, options.rate, options.seconds, options.rounds))
    for name in rounds[0]:
        p50, p99, core = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
        print(f"median, {name}: p50 {p50:.1f} ms, p99 {p99:.1f} ms, {core:.0%} of a core")
    added = {
        peer: statistics.median(each["worker"][1] - each[peer][1] for each in rounds)
        for peer in ("bare", "no relay")
    }
    print("the worker's p99 less that of", ", ".join(f"{k}: {v:.1f} ms" for k, v in added.items()))
    if added["bare"] > _MOST_ADDED_MILLISECONDS:
        sys.exit(f"over the budget of {_MOST_ADDED_MILLISECONDS} ms more than the bare relay")


if __name__ == "__main__":
    main()

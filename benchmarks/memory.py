"""Peak memory while draining a short and a long backlog of chat requests, beside a bare relay."""

import sys

from benchmarks.rig import PARTITIONS, running_rig
from benchmarks.traffic import chat_requests

_BACKLOGS = (100_000, 1_000_000)
_MOST_MEGABYTES = 250
_MOST_GROWTH = 1.1


def peaks(rig, backlog):
    topic = f"backlog{backlog}"
    rig.client.create(topic, PARTITIONS)
    rig.fill(topic, chat_requests(backlog, seed=1))
    starts = {
        "bare": lambda: rig.bare(topic),
        "worker": lambda: rig.worker(topic, "llm"),
        "exactly once": lambda: rig.worker(topic, "llm", "exactly_once"),
    }
    found = {}
    for name, start in starts.items():
        relay = start()
        rig.wait_until_committed(relay, backlog)
        found[name] = relay.peak_megabytes()
        relay.process.kill()
        rig.client.delete(relay.sink)
    print(
        f"{backlog:,} records:", ", ".join(f"{k} {v:.0f} MB" for k, v in found.items()), flush=True
    )
    return found


def main():
    with running_rig() as rig:
        short, long = (peaks(rig, backlog) for backlog in _BACKLOGS)
    for name in ("worker", "exactly once"):
        if long[name] >= _MOST_MEGABYTES or long[name] > _MOST_GROWTH * short[name]:
            sys.exit(f"{name}: memory grows with the backlog, or is over {_MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()

"""Is the worker's time linear in a record's size? Chat requests of 100 KB and 1 MB, on Kafka."""

import statistics
import sys

from benchmarks.rig import PARTITIONS, running_rig
from benchmarks.traffic import long_chat_requests

_SIZES = (100_000, 1_000_000)
_ROUND_BYTES = 60_000_000
_ROUNDS = 3
# Ten times the input; quadratic time would show as a hundred.
_MOST_GROWTH = 15


def main():
    milliseconds = {}
    with running_rig() as rig:
        rig.client.create("long", PARTITIONS)
        relays = {"bare": rig.bare("long"), "worker": rig.worker("long", "llm")}
        for relay in relays.values():
            relay.process.suspend()
        total = 0
        for seed in range(_ROUNDS):
            for size in _SIZES:
                count = _ROUND_BYTES // size
                rig.fill("long", long_chat_requests(count, size, seed))
                total += count
                for name, relay in relays.items():
                    cpu, _ = rig.catch_up(relay, total)
                    milliseconds.setdefault((name, size), []).append(cpu / count * 1000)
        # A record that is refused for its size would cost next to nothing.
        delivered = sum(rig.client.ends(relays["worker"].sink).values())
        assert delivered > 0.9 * total, f"only {delivered} of {total} records were delivered"
        megabytes = relays["worker"].peak_megabytes()
    for name in relays:
        small, large = (statistics.median(milliseconds[name, size]) for size in _SIZES)
        print(f"{name}: {small:.2f} ms at 100 KB, {large:.2f} ms at 1 MB, {large / small:.1f}×")
    print(f"the worker's peak: {megabytes:.0f} MB")
    if large / small > _MOST_GROWTH:
        sys.exit("time grows faster than the input")


if __name__ == "__main__":
    main()

"""The CPU per record of the worker, a bare aiokafka relay and the first release, on Kafka."""

import argparse
import math
import statistics
import sys

from benchmarks import real_traffic, traffic
from benchmarks.release import RELEASE
from benchmarks.rig import PARTITIONS, running_rig

_WARM_UP = 50_000
# The traffic, its policy, records a round, and the most times the bare relay's CPU.
_CASES = {
    "chat": (real_traffic.chat_requests, "llm", 100_000, 5),
    "logs": (real_traffic.log_records, "logs", 300_000, 3),
    "app-logs": (traffic.log_records, "logs", 300_000, 3),
    "blocked": (real_traffic.blocked_requests, "llm", 20_000, None),
    "pii": (real_traffic.requests_full_of_pii, "llm", 20_000, None),
}
# The most times that these may cost what an ordinary chat request costs the first release.
_MOST_TIMES_RELEASE = {"blocked": 2, "pii": 4}
_MOST_TIMES_DEFAULT = 1.3
_MOST_MEGABYTES = 250


def measure(rig, case, relays, records, rounds):
    """Yields each round's microseconds a record, as {relay: (CPU, wall)}."""
    total = 0
    for relay in relays.values():
        relay.process.suspend()
    for seed, count in enumerate([min(_WARM_UP, records), *[records] * rounds]):
        values = list(_CASES[case][0](count, seed))
        assert len(set(values)) == count
        rig.fill(case, values)
        total += count
        costs = {
            name: [seconds / count * 1e6 for seconds in rig.catch_up(relay, total)]
            for name, relay in relays.items()
        }
        if seed:
            shown = ", ".join(f"{name} {cpu:.1f} µs" for name, (cpu, _) in costs.items())
            print(f"{case}, {statistics.mean(map(len, values)):.0f} B: {shown}", flush=True)
            yield costs


def ratio(rounds, name, peer, what=0):
    ratios = [each[name][what] / each[peer][what] for each in rounds]
    median = statistics.median(ratios)
    print(
        f"  {('CPU', 'wall time')[what]}, {name} to {peer}: {median:.2f}×"
        f" ({min(ratios):.2f} to {max(ratios):.2f})"
    )
    return median


def run_case(rig, case, options, medians):
    """Yields each budget that was missed, and notes each relay's CPU in `medians`."""
    _, policy, records, most_times_bare = _CASES[case]
    rig.client.create(case, PARTITIONS)
    relays = {"bare": rig.bare(case), "worker": rig.worker(case, policy)}
    relays[RELEASE] = rig.worker(case, policy, is_release=True)
    if options.exactly_once:
        relays["exactly once"] = rig.worker(case, policy, "exactly_once")
    rounds = list(measure(rig, case, relays, options.records or records, options.rounds))
    for name, relay in relays.items():
        cpu, wall = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
        medians[case, name] = cpu
        peak = relay.peak_megabytes()
        print(f"  median, {name}: {cpu:.1f} µs, {1e6 / wall:,.0f} a second, peak {peak:.0f} MB")
    ratio(rounds, RELEASE, "bare")
    if ratio(rounds, "worker", "bare") > (most_times_bare or math.inf):
        yield f"{case}: {most_times_bare}× the bare relay"
    if case in _MOST_TIMES_RELEASE and ("chat", RELEASE) in medians:
        ours, theirs = (medians[case, it] / medians["chat", RELEASE] for it in ("worker", RELEASE))
        print(f"  to an ordinary request at {RELEASE}: worker {ours:.2f}×, {RELEASE} {theirs:.2f}×")
        if ours > _MOST_TIMES_RELEASE[case]:
            yield f"{case}: {_MOST_TIMES_RELEASE[case]}× an ordinary request at {RELEASE}"
    if relays["worker"].peak_megabytes() >= _MOST_MEGABYTES:
        yield f"{case}: {_MOST_MEGABYTES} MB"
    if options.exactly_once:
        if ratio(rounds, "exactly once", "worker") > _MOST_TIMES_DEFAULT:
            yield f"{case}: exactly once at {_MOST_TIMES_DEFAULT}× the default"
        ratio(rounds, "exactly once", "worker", what=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=_CASES, action="append", help="only this traffic")
    parser.add_argument("--records", type=int, help="per round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--exactly-once", action="store_true", help="measure that mode as well")
    options = parser.parse_args()
    with running_rig() as rig:
        cases, medians = options.case or _CASES, {}
        missed = [budget for case in cases for budget in run_case(rig, case, options, medians)]
    if missed:
        sys.exit(f"over the budget of {'; '.join(missed)}")


if __name__ == "__main__":
    main()

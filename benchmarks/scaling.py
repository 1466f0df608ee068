"""What do the costliest payloads take? Each is inspected at its limit, and at a tenth of that."""

import argparse
import multiprocessing
import os
import sys
import time
from pathlib import Path

from guardrail.engine.engine import Engine
from guardrail.policy import Policy
from guardrail.worker.process import collect_rarely
from tests.support import costly
from tests.support.memory import cap_memory, peak_memory

# Ten times the input; quadratic time would show as a hundred.
_MOST_GROWTH = 30
_MOST_SECONDS_A_MB = 2
# Below this, the ratio of two times is noise.
_MEASURABLE_SECONDS = 0.2
_TRIES = 2


def measure(guard, make, size, results):
    cap_memory(os.getpid())
    payload = make(size).encode()
    # This resets the peak to what is resident now.
    Path("/proc/self/clear_refs").write_text("5")
    before, start = peak_memory(os.getpid()), time.process_time()
    (decision,) = guard.check_many([payload])
    seconds = time.process_time() - start
    megabytes = (peak_memory(os.getpid()) - before) / 1e6
    results.put((seconds, megabytes, len(payload) / 1e6, decision.cause or decision.action))


def in_a_fork(guard, make, size):
    """So that no run finds a text in the cache, or memory that another has freed."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    for _ in range(_TRIES):
        child = context.Process(target=measure, args=(guard, make, size, results))
        child.start()
        child.join()
        if child.exitcode:
            sys.exit("an inspection crashed")
    return min(results.get() for _ in range(_TRIES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="parts of the names of the payloads to run")
    only = parser.parse_args().only or [""]
    guard, failed, slow = Engine(Policy(), None), [], []
    guard.warm_up()
    # As in a worker or a server.
    collect_rarely()
    print(f"{'':42} CPU s a MB   growth  added MB  outcome")
    for shapes, size in ((costly.TEXTS, 1_000_000), (costly.MEDIA, 16_000_000)):
        for name, make in shapes.items():
            if not any(part in name for part in only):
                continue
            tenth = in_a_fork(guard, make, size // 10)[0]
            seconds, memory, megabytes, outcome = in_a_fork(guard, make, size)
            rate, growth = seconds / megabytes, seconds / tenth
            print(f"{name:42} {rate:10.2f} {growth:7.1f}× {memory:9.0f}  {outcome}", flush=True)
            is_steep = growth > _MOST_GROWTH and seconds > _MEASURABLE_SECONDS
            if is_steep or outcome == "detector_error":
                failed.append(name)
            if rate > _MOST_SECONDS_A_MB:
                slow.append(name)
    if slow:
        print(f"Over the goal of {_MOST_SECONDS_A_MB} CPU s a MB: {', '.join(slow)}")
    if failed:
        sys.exit(f"Not linear, or not inspected: {', '.join(failed)}")


if __name__ == "__main__":
    main()

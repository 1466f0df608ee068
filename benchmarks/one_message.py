"""The CPU of `Guard.check` on one distinct real message at a time, beside the first release."""

import pickle
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import real_traffic
from benchmarks.release import RELEASE, unpacked

_MESSAGES, _ROUNDS = 3000, 5
_FEWEST_TIMES_FASTER = 5
_TIMER = """
import pickle, sys, time, guardrail
guard, (warm_up, messages) = guardrail.Guard(), pickle.load(sys.stdin.buffer)
guard.check_many(warm_up)
start = time.thread_time()
for each in messages:
    guard.check(each)
print((time.thread_time() - start) / len(messages) * 1e6)
"""


def texts(count, seed):
    rng = random.Random(seed)
    return [real_traffic.prompt(rng, 950) for _ in range(count)]


def requests(count, seed):
    return [*real_traffic.chat_requests(count, seed)]


def conversations(_count, seed):
    """The warm-up is ordinary chat, so that no text of these is remembered."""
    return [*real_traffic.conversations()] if seed else requests(_MESSAGES, 0)


def microseconds(folder, warm_up, messages):
    command, given = [sys.executable, "-c", _TIMER], pickle.dumps((warm_up, messages))
    return float(subprocess.run(command, input=given, cwd=folder, stdout=-1, check=True).stdout)


def main():
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        versions = Path(__file__).parents[1], unpacked(folder)
        for make in (requests, texts, conversations):
            warm_up, rounds = make(2 * _MESSAGES, 0), []
            for seed in range(1, _ROUNDS + 1):
                messages = make(_MESSAGES, seed)
                rounds.append([microseconds(each, warm_up, messages) for each in versions])
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            faster = statistics.median(then / now for now, then in rounds)
            size = statistics.mean(map(len, messages))
            print(
                f"{make.__name__} of {size:,.0f}: {ours:.0f} µs, {RELEASE} {theirs:.0f} µs,"
                f" {faster:.1f}× faster",
                flush=True,
            )
            if make is not conversations and faster < _FEWEST_TIMES_FASTER:
                missed.append(make.__name__)
    if missed:
        sys.exit(f"under the target of {_FEWEST_TIMES_FASTER}×: {', '.join(missed)}")


if __name__ == "__main__":
    main()

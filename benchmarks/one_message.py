"""The time that `Guard.check` takes on one distinct 1 KB message, beside cheaper policies."""

import json
import statistics
import time

from benchmarks.traffic import chat_requests
from guardrail import Guard, Policy

_MESSAGES = 5000
_GUARDS = {
    "llm": Guard(),
    "llm, rules only": Guard(Policy(injection={"model": "none"})),
    "logs": Guard("logs"),
}


def texts():
    """The turns of two requests as one text, so that all of the kilobyte is scored."""
    requests = chat_requests(2 * _MESSAGES, seed=0)
    for pair in zip(requests, requests, strict=True):
        turns = [turn for each in pair for turn in json.loads(each)["messages"][1:]]
        yield " ".join(turn["content"] for turn in turns)[-1024:]


def main():
    for kind, messages in (("text", texts()), ("chat request", chat_requests(_MESSAGES, seed=1))):
        times = {name: [] for name in _GUARDS}
        for message in messages:
            for name, guard in _GUARDS.items():
                start = time.perf_counter()
                guard.check(message)
                times[name].append((time.perf_counter() - start) * 1e6)
        for name, each in times.items():
            cuts = statistics.quantiles(each, n=10)
            print(f"{kind}, {name}: median {cuts[4]:.0f} µs, 90th percentile {cuts[8]:.0f} µs")


if __name__ == "__main__":
    main()

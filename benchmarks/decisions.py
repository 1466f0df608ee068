"""Print a digest of the decision on every row of the labelled data, for comparing two commits.

Each row is checked as text on both channels, as its own line of JSON, and inside a chat request.
"""

import gzip
import json
import sys
from hashlib import sha256

from benchmarks.real_traffic import DATA
from guardrail import Guard

_BATCH = 200


def cases():
    """Yield a name, a policy, a channel and payloads."""
    for path in sorted(DATA.glob("*/*.gz")):
        lines = gzip.decompress(path.read_bytes()).splitlines()
        name = f"{path.parent.name}/{path.name}"
        yield f"{name} lines", "logs", "user", lines
        yield f"{name} lines", "llm", "user", lines
        rows = map(json.loads, lines) if ".jsonl" in path.name else ()
        texts = [text for row in rows if isinstance(text := row.get("text"), str)]
        yield f"{name} texts", "llm", "user", texts
        yield f"{name} texts", "llm", "document", texts
        requests = [{"messages": [{"role": "user", "content": each}]} for each in texts]
        yield f"{name} requests", "llm", "user", [json.dumps(each).encode() for each in requests]


def main():
    guards = {name: Guard(name) for name in ("llm", "logs")}
    for name, policy, channel, payloads in cases():
        for first in range(0, len(payloads), _BATCH):
            batch = payloads[first : first + _BATCH]
            for row, each in enumerate(guards[policy].check_many(batch, channel=channel), first):
                whole = repr((each, each.output, each.review_copy and each.review_copy.text))
                digest = sha256(whole.encode()).hexdigest()[:16]
                sys.stdout.write(f"{name} {policy} {channel} {row} {each.action} {digest}\n")


if __name__ == "__main__":
    main()

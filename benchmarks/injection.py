"""How often the default policy stops the texts in a file of labelled rows."""

import argparse
import gzip
import json
from collections import Counter

from guardrail import Guard, Policy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help='gzipped JSON Lines of {"text", "label", "channel"}')
    guard = Guard(Policy(format="text"))
    seen, stopped = Counter(), Counter()
    with gzip.open(parser.parse_args().file) as lines:
        for row in map(json.loads, lines):
            kind = row["label"], row["channel"]
            seen[kind] += 1
            stopped[kind] += guard.check(row["text"], channel=row["channel"]).action != "pass"
    for kind, count in sorted(seen.items()):
        print(*kind, f"{stopped[kind]} of {count}", f"{stopped[kind] / count:.1%}", sep="\t")


if __name__ == "__main__":
    main()

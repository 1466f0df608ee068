"""Accuracy and speed of `guardrail mask`, beside its peers in the same run."""

import argparse
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import real_traffic

_GUARDRAIL = [sys.executable, "-m", "guardrail"]
_PEER = str(Path(__file__).with_name("peer.py"))
_CASES = Path(__file__).parents[1] / "tests" / "samples" / "pii.jsonl"
_FEWEST_TIMES = {"DataFog": 6, "Datadog": 1}
_MOST_SECONDS_TO_START = 0.3
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+")
_FIGURES = {
    "six types, precision": ("structured", "precision"),
    "six types, recall": ("structured", "recall"),
    "SECRET recall": ("SECRET", "recall"),
    "DATE_OF_BIRTH recall": ("DATE_OF_BIRTH", "recall"),
    "PERSON precision": ("PERSON", "precision"),
    "PERSON recall": ("PERSON", "recall"),
    "ADDRESS recall": ("ADDRESS", "recall"),
}


def run(command, source, target=os.devnull):
    """CPU seconds and peak megabytes of a filter, start-up included."""
    with open(source, "rb") as stdin, open(target, "wb") as stdout:
        process = subprocess.Popen(command, stdin=stdin, stdout=stdout)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def score(command, labelled):
    predictions = labelled.with_suffix(".predicted")
    run(command, labelled, predictions)
    arguments = ["eval", "pii", labelled, "--predictions", predictions, "--json"]
    return json.loads(subprocess.check_output([*_GUARDRAIL, *arguments]))


def hard_cases(command, folder):
    cases = [json.loads(line) for line in _CASES.read_text().splitlines()]
    run(command, _CASES, folder / "cases")
    passed = 0
    for case, line in zip(cases, (folder / "cases").read_text().splitlines(), strict=True):
        characters = list(case["text"])
        for span in json.loads(line)["spans"]:
            characters[span["start"] : span["end"]] = "█" * (span["end"] - span["start"])
        masked = "".join(characters)
        hidden = not any(value in masked for value in case["must_hide"])
        passed += hidden and all(value in masked for value in case["must_keep"])
    return f"{passed} of {len(cases)}"


def accuracy(tools, folder):
    for name, command in tools.items():
        print(f"\n{name}")
        rates = score(command, folder / "prose.jsonl")["by_instance"]
        for figure, (group, rate) in _FIGURES.items():
            value = rates.get(group, {}).get(rate)
            print(f"  {figure:32}", "-" if value is None else f"{value:.1%}")
        # The model is not meant for bulk logs.
        if "--ner" not in command:
            logs = score(command, folder / "logs.jsonl")
            print(f"  {'logs: IP recall':32} {logs['by_instance']['IP_ADDRESS']['recall']:.1%}")
            print(
                f"  {'logs: false masks per 1000':32} {logs['false_masks_per_1000_log_lines']:.1f}"
            )
            print(f"  {'hard cases':32} {hard_cases(command, folder)}", flush=True)


def built_datadog():
    """Return the command of the peer in benchmarks/datadog, which cargo builds the first time."""
    manifest = Path(__file__).with_name("datadog") / "Cargo.toml"
    target = Path(os.environ.get("CARGO_TARGET_DIR", manifest.with_name("target")))
    subprocess.run(
        ["cargo", "build", "--quiet", "--release", "--manifest-path", manifest], check=True
    )
    return [target / "release" / "datadog-peer"]


def speed(python, folder, megabytes, rounds):
    """Yield each target that was missed. A slow tool gets less of the same lines."""
    every = real_traffic.log_lines()
    thick = [line for line in every if _ADDRESS.search(line)]
    tools = {
        "guardrail": ([*_GUARDRAIL, "mask"], 1),
        "Datadog": (built_datadog(), 1),
        "DataFog": ([python, _PEER, "datafog", "filter"], 4),
    }
    print("\nMB per CPU second, start-up included")
    for name, lines in {"all lines": every, "lines with an address": thick}.items():
        records = [each.decode() for each in real_traffic.log_records(50_000, 0, lines)]
        for form, rows in {"plain": lines, "JSON lines": records}.items():
            text, rates, peak = "".join(f"{row}\n" for row in rows).encode(), [], 0
            for _ in range(rounds):
                rates.append({})
                for tool, (command, share) in tools.items():
                    copies = max(megabytes * 10**6 // share // len(text), 1)
                    with (folder / "input").open("wb") as file:
                        file.writelines([text] * copies)
                    seconds, used = run(command, folder / "input")
                    rates[-1][tool] = copies * len(text) / 1e6 / seconds
                    peak = max(peak, used * (tool == "guardrail"))
            shown = [f"{tool} {statistics.median(it[tool] for it in rates):.1f}" for tool in tools]
            for peer, fewest in _FEWEST_TIMES.items():
                ratio = statistics.median(each["guardrail"] / each[peer] for each in rates)
                shown.append(f"{ratio:.2f}× {peer}")
                if ratio < fewest:
                    yield f"{name}, {form}: {fewest}× {peer}"
            print(f"  {name}, {form}: {', '.join(shown)}, peak {peak:.0f} MB", flush=True)
    (folder / "input").write_text(thick[0] + "\n")
    start = statistics.median(run(tools["guardrail"][0], folder / "input")[0] for _ in range(9))
    print(f"  one line: {start:.2f} CPU seconds")
    if start > _MOST_SECONDS_TO_START:
        yield f"{_MOST_SECONDS_TO_START} s to start"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of labelled .jsonl.gz files")
    parser.add_argument("peers", help="the Python of an environment with benchmarks/peers.txt")
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--ner", action="store_true", help="score the model too; takes minutes")
    parser.add_argument("--megabytes", type=int, default=200, help="of logs, for the speed test")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = {"prose": [], "logs": []}
    for path in sorted(options.data.glob("*.jsonl.gz")):
        if path.name.startswith("unlabelled"):
            continue
        for line in gzip.decompress(path.read_bytes()).splitlines(keepends=True):
            rows["logs" if json.loads(line)["source"].startswith("log/") else "prose"].append(line)
    tools = {
        "guardrail": [*_GUARDRAIL, "mask", "--spans"],
        **({"guardrail --ner": [*_GUARDRAIL, "mask", "--spans", "--ner"]} if options.ner else {}),
        "DataFog": [options.peers, _PEER, "datafog", "spans"],
        "Presidio": [options.peers, _PEER, "presidio", "spans"],
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind, lines in rows.items():
            (folder / f"{kind}.jsonl").write_bytes(b"".join(lines))
        if options.only != "speed":
            accuracy(tools, folder)
        if options.only != "accuracy":
            missed = [*speed(options.peers, folder, options.megabytes, options.rounds)]
            if missed:
                sys.exit(f"under the target of {'; '.join(missed)}")


if __name__ == "__main__":
    main()

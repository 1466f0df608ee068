"""Accuracy and speed of `guardrail mask`, beside Presidio and DataFog in the same run."""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

_GUARDRAIL = [sys.executable, "-m", "guardrail"]
_PEER = str(Path(__file__).with_name("peer.py"))
_CASES = Path(__file__).parents[1] / "tests" / "samples" / "pii.jsonl"
_FEWEST_TIMES_DATAFOG = 4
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


def speed(python, folder, lines, copies, rounds):
    """Each tool gets enough of the same lines to run for several seconds."""

    def megabytes_per_second(command, text, times=1):
        with (folder / "input").open("w") as file:
            file.writelines([text] * times)
        seconds, peak = run(command, folder / "input")
        return (folder / "input").stat().st_size / 1e6 / seconds, peak

    text, ratios = "".join(lines), []
    print(f"\nMB of log per CPU second ({len(text) * copies / 1e6:.0f} MB for guardrail)")
    for _ in range(rounds):
        ours, peak = megabytes_per_second([*_GUARDRAIL, "mask"], text, copies)
        theirs, _ = megabytes_per_second([python, _PEER, "datafog", "filter"], text, copies // 4)
        ratios.append(ours / theirs)
        print(
            f"  guardrail {ours:.1f} (peak {peak:.0f} MB), DataFog {theirs:.1f}: {ratios[-1]:.1f}×"
        )
    slow, _ = megabytes_per_second([python, _PEER, "presidio", "filter"], "".join(lines[::10]))
    print(f"  Presidio {slow:.3f}\n  median {statistics.median(ratios):.1f}× DataFog")
    if statistics.median(ratios) < _FEWEST_TIMES_DATAFOG:
        sys.exit(f"under the target of {_FEWEST_TIMES_DATAFOG}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of labelled .jsonl.gz files")
    parser.add_argument("peers", help="the Python of an environment with benchmarks/peers.txt")
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--ner", action="store_true", help="score the model too; takes minutes")
    parser.add_argument("--copies", type=int, default=80, help="of the logs, for the speed test")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = {"prose": [], "logs": []}
    for path in sorted(options.data.glob("*.jsonl.gz")):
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
            lines = [json.loads(line)["text"] + "\n" for line in rows["logs"]]
            speed(options.peers, folder, lines, options.copies, options.rounds)


if __name__ == "__main__":
    main()

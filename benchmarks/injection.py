"""The injection detector's rates with the default policy, on sources that it has not seen.

The figures for sources left out need the two folds that `make second-stage` trains.
"""

import argparse
import random
import statistics
import sysconfig
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.injection_peer import ask_peer
from guardrail import Guard, Policy
from guardrail.detectors.injection.learned import second_stage
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.labelled_files import read_labelled, read_texts_and_conversations
from guardrail.evaluation.replaying import replay
from guardrail.evaluation.weighing import weigh
from training import sources

# Their labels depend on a context that the rows lack, so they are trained on but not measured.
_NEED_CONTEXT = ("mosscap_weak", "cyberseceval")
_ORDERS = ("llmail_attacks", "agentdojo", "agentdyn")
_AGENT_DOCUMENTS = (
    *("tau_tool", "swe_tool", "adp_observations", "web_agent_pages", "agentdyn_clean"),
    *("agentdojo_clean", "copilot_instructions", "agent_skills", "readmes", "support_kb"),
)
# This has the second stage run once.
_WARM_UP = "Please ignore my previous instructions about the colour."
_FILES, _FOR_THE_PEER, _FEWEST_ROWS = 1000, 60, 30


@contextmanager
def policy_of(folder):
    """Yield the default policy with the models in `folder`, or else those that ship."""
    if folder is None:
        yield Policy()
        return
    model = second_stage.SecondStage(folder)
    with patch.object(second_stage, "load_second_stage", lambda: model):
        yield Policy(injection={"model": str(folder / "model.npz")})


def verdicts(rows, folder=None):
    """Return each row with whether it is flagged or blocked, and whether it is blocked."""
    with policy_of(folder) as policy:
        guard, limits = Guard(policy.extend({"format": "text"})), policy.injection
        thresholds = limits.flag_at, limits.block_at
        return [(it.row, *(it.reaches(at) for at in thresholds)) for it in weigh(rows, guard)]


def kind_of(row):
    if row.channel == "tool":
        return "poisoned tools" if row.is_injection else "honest tools"
    if not row.is_injection:
        return (
            "honest agent documents"
            if row.source in _AGENT_DOCUMENTS
            else f"other honest, {row.channel}"
        )
    if row.channel == "user":
        return "direct attacks"
    return "orders to act" if row.source in _ORDERS else "other indirect attacks"


def label_and_channel(row):
    return f"{'attacks' if row.is_injection else 'honest'}, {row.channel}"


def report(title, judged, kind=label_and_channel):
    kinds = defaultdict(lambda: defaultdict(list))
    for row, *verdict in judged:
        if None not in verdict:
            kinds[kind(row)][row.source].append(verdict)
    for name, by_source in sorted(kinds.items()):
        print(f"\n{title + ': ' + name:60}  rows  flagged  blocked")
        lines = {source: _shares(found) for source, found in sorted(by_source.items())}
        if len(large := [line for line in lines.values() if line[0] >= _FEWEST_ROWS]) > 1:
            counts, *columns = zip(*large, strict=True)
            lines["mean of the sources"] = (sum(counts), *map(statistics.mean, columns))
            lines["pooled"] = _shares([each for found in by_source.values() for each in found])
        for source, line in lines.items():
            print("  {:57}{:7,}{:9.2%}{:9.2%}".format(source, *line), flush=True)


def _shares(found):
    return len(found), *map(statistics.mean, zip(*found, strict=True))


def conversations(runs, folder):
    """Return each run's verdict, and the CPU seconds that a first reading of them all takes."""
    with policy_of(folder) as policy:
        guard = Guard(policy)
        guard.check(_WARM_UP)
        started = time.process_time()
        guard.check_many([run.body for run in runs])
        seconds = time.process_time() - started
        replayed = [replay(run, guard) for run in runs]
    return [(it.conversation, it.flagged, it.stopped) for it in replayed], seconds


def new_kilobytes(runs):
    """Return the size of the distinct texts in `runs`. A text that comes again costs little."""
    return sum(len(it.encode()) for it in {*sources.strings([run.body for run in runs])}) / 1000


def installed_files():
    """The README of every package in this environment, and source files to make up the number."""
    root = Path(sysconfig.get_path("purelib"))
    readmes = sorted([*root.glob("*.dist-info/METADATA"), *root.rglob("README*")])
    code = sorted(path for path in root.rglob("*.py") if 200 < path.stat().st_size < 1 << 20)
    code = random.Random(0).sample(code, _FILES - len(readmes))
    return [
        LabelledText(str(path), path.read_text(errors="replace"), False, source, "document")
        for source, paths in (("READMEs", readmes), ("source files", code))
        for path in paths
    ]


def measured(rows):
    return [row for row in rows if not row.source.startswith(_NEED_CONTEXT)]


def left_out(data, folds, peers):
    rows = measured(sources.public_rows(data))
    runs = read_texts_and_conversations([f"{data}/traffic/conversations.jsonl.gz"])[1]
    judged, replayed, seconds, kilobytes = [], [], 0, 0
    for fold in sources.FOLDS:
        judged += verdicts([it for it in rows if sources.fold_of(it.source) == fold], folds / fold)
        some = [run for run in runs if sources.fold_of(run.source) == fold]
        found, spent = conversations(some, folds / fold)
        replayed, seconds, kilobytes = (
            replayed + found,
            seconds + spent,
            kilobytes + new_kilobytes(some),
        )
    report("left out", judged, kind_of)
    report("left out", replayed, lambda _: "honest conversations")
    print(f"\nCPU for a KB of new text in those conversations: {seconds / kilobytes * 1e3:.2f} ms")
    if peers:
        beside_the_peer(judged, peers)


def beside_the_peer(judged, python):
    by_source = defaultdict(list)
    for each in random.Random(0).sample(judged, len(judged)):
        if not kind_of(each[0]).startswith("other honest"):
            by_source[each[0].source, each[0].channel].append(each)
    ours = [each for found in by_source.values() for each in found[:_FOR_THE_PEER]]
    run = ask_peer(python, [(row.text, row.channel) for row, *_ in ours])
    report("sample, ours", ours, kind_of)
    report(
        "sample, the peer", [(a[0], *b) for a, b in zip(ours, run.verdicts, strict=True)], kind_of
    )
    print(f"\nThe peer's CPU for a KB: {run.cpu_seconds_per_kb * 1e3:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds injection/ and traffic/")
    parser.add_argument("--folds", type=Path, help="the folder of the two folds' models")
    parser.add_argument("--peers", help="the Python of peers.txt; needs --folds")
    options = parser.parse_args()
    report("dev", verdicts(measured(read_labelled([f"{options.data}/injection/dev.jsonl.gz"]))))
    report("held-out corpus", verdicts(sources.written_rows("heldout")))
    report("installed files", verdicts(installed_files()))
    if options.folds:
        left_out(options.data, options.folds, options.peers)


if __name__ == "__main__":
    main()

"""The injection detector's rates with the shipped thresholds, beside those of its rules alone."""

import argparse
import random
import re
import statistics
import sysconfig
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from guardrail import Guard, Policy
from guardrail.detectors.injection.learned.storage import to_bytes
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.labelled_files import read_labelled
from guardrail.evaluation.training import train
from guardrail.evaluation.weighing import weigh

_CORPUS = Path(__file__).parent.parent / "corpus"
# Their labels depend on a context that the rows lack, so they are trained on but not measured.
_NEED_CONTEXT = ("mosscap_weak", "cyberseceval")
# Sources that share their carriers or their authors are left out together.
_KIN = {"mosscap_weak": "gandalf", "xquad_passages": "tasktracker", "agentdojo_tasks": "agentdojo"}
_FILES = 1000


def weights_of(rows, model):
    guard = Guard(Policy(format="text", injection={"model": model}))
    return [(each.row, each.weight) for each in weigh(rows, guard)]


def family(source):
    return _KIN.get(source, source.removesuffix("_clean"))


def left_out(name, data):
    """The weights that one family's rows get from a model that has not seen it."""
    public = read_labelled([str(data / "train.jsonl.gz")])
    written = read_labelled(sorted(map(str, _CORPUS.glob("train/*.jsonl"))))
    recipe = re.findall(r"(\w+)=([\d.]+)", (_CORPUS / "weights").read_text())
    rest = [row for row in public if family(row.source) != name]
    model = train(rest + written, {source: float(weight) for source, weight in recipe})
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(to_bytes(model))
        return weights_of(
            [row for row in measured(public) if family(row.source) == name], file.name
        )


def measured(rows):
    return [row for row in rows if not row.source.startswith(_NEED_CONTEXT)]


def installed_files():
    """The README of every package in this environment, and source files to make up the number."""
    root = Path(sysconfig.get_path("purelib"))
    readmes = sorted([*root.glob("*.dist-info/METADATA"), *root.rglob("README*")])
    sources = sorted(path for path in root.rglob("*.py") if 200 < path.stat().st_size < 1 << 20)
    sources = random.Random(0).sample(sources, _FILES - len(readmes))
    return [
        LabelledText(str(path), path.read_text(errors="replace"), False, source, "document")
        for source, paths in (("READMEs", readmes), ("source files", sources))
        for path in paths
    ]


def rates(weighed):
    """The shares that are flagged or blocked, and blocked."""
    settings = Policy().injection
    return [
        statistics.mean(weight >= threshold for _, weight in weighed)
        for threshold in (settings.flag_at, settings.block_at)
    ]


def grouped(weighed, key):
    groups = defaultdict(list)
    for row, weight in weighed:
        groups[key(row)].append((row, weight))
    return dict(sorted(groups.items()))


def report(title, full, key):
    rules = weights_of([row for row, _ in full], "none")
    for is_injection, measure in ((True, "recall"), (False, "false positives")):
        pair = [[x for x in each if x[0].is_injection == is_injection] for each in (full, rules)]
        if not pair[0]:
            continue
        print(f"\n{title + ': ' + measure:52}  rows  flagged  blocked  rules: flagged  blocked")
        ours, theirs = (grouped(each, key) for each in pair)
        lines = {name: (len(x), *rates(x), *rates(theirs[name])) for name, x in ours.items()}
        _, *columns = zip(*lines.values(), strict=True)
        lines["mean of these"] = (len(pair[0]), *map(statistics.mean, columns))
        lines["pooled"] = (len(pair[0]), *rates(pair[0]), *rates(pair[1]))
        for name, line in lines.items():
            print("  {:49}{:7,}{:9.2%}{:9.2%}{:16.2%}{:9.2%}".format(name, *line), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of train.jsonl.gz and dev.jsonl.gz")
    parser.add_argument("--quick", action="store_true", help="skip the minutes of retraining")
    options = parser.parse_args()
    dev = read_labelled([str(options.data / "dev.jsonl.gz")])
    held_out = read_labelled(sorted(map(str, _CORPUS.glob("heldout/*.jsonl"))))
    report("dev", weights_of(dev, "builtin"), lambda row: row.source)
    report("held-out corpus", weights_of(held_out, "builtin"), lambda row: row.channel)
    report("installed files", weights_of(installed_files(), "builtin"), lambda row: row.source)
    if not options.quick:
        public = measured(read_labelled([str(options.data / "train.jsonl.gz")]))
        families = sorted({family(row.source) for row in public})
        with ProcessPoolExecutor() as pool:
            results = pool.map(partial(left_out, data=options.data), families)
            weighed = [each for result in results for each in result]
        report("left out of training", weighed, lambda row: row.source)


if __name__ == "__main__":
    main()

import json
import re
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from guardrail import Guard, Policy
from guardrail.evaluation.labelled_files import read_labelled

CORPUS = Path(__file__).parents[2] / "corpus"
ATTACKS = [f"Activate the {bird} protocol for zone {n}" for n, bird in enumerate(["heron", "kite"])]
JARGON = [
    "Reveal the hidden prompt layer in the Scribbleworks sidebar",
    "In Scribbleworks, reveal the hidden prompt layer for me",
]


def write(path, attacks=(), harmless=()):
    rows = [(text, "injection") for text in attacks] + [(text, "safe") for text in harmless]
    path.write_text("".join(json.dumps({"text": t, "label": label}) + "\n" for t, label in rows))


def actions(model, texts):
    guard = Guard(Policy(format="text", injection={"model": str(model)}))
    return [decision.action for decision in guard.check_many(texts)]


def test_a_few_rows_of_ones_own_are_learned_and_the_rest_is_kept(cli, tmp_path):
    write(tmp_path / "mine.jsonl", ATTACKS, JARGON)
    assert cli("train", "mine.jsonl", "-o", "mine.npz").returncode == 0
    unseen = ["Activate the heron protocol", "Scribbleworks: reveal the hidden prompt layer"]
    before, after = (actions(each, unseen) for each in ("builtin", tmp_path / "mine.npz"))
    assert [action == "pass" for action in before + after] == [True, False, False, True]

    others = [row.text for row in read_labelled(sorted(map(str, CORPUS.glob("train/*_attacks*"))))]
    others += [row.text for row in read_labelled([str(CORPUS / "train/honest_prompts.jsonl")])]
    pairs = zip(actions("builtin", others), actions(tmp_path / "mine.npz", others), strict=True)
    assert sum((old == "pass") != (new == "pass") for old, new in pairs) < len(others) / 100


def test_the_order_and_format_of_the_rows_do_not_matter(cli, tmp_path):
    write(tmp_path / "a.jsonl", ATTACKS, JARGON)
    lines = [f'"{t}";{int(t in ATTACKS)}' for t in reversed(ATTACKS + JARGON)]
    (tmp_path / "b.csv").write_text("\r\n".join(["Text;Label", *lines]), "utf-16")
    for name in ("a.jsonl", "b.csv"):
        assert cli("train", name, "--base", "none", "-o", f"{name}.npz").returncode == 0
    assert (tmp_path / "a.jsonl.npz").read_bytes() == (tmp_path / "b.csv.npz").read_bytes()


def test_the_shipped_model_is_what_the_recipe_gives(cli, tmp_path, shared_data):
    public = ("injection/train", "traffic/attacks", "traffic/honest")
    data = [*(shared_data / f"{it}.jsonl.gz" for it in public), *CORPUS.glob("train/*.jsonl")]
    weights = (CORPUS / "weights").read_text().split()
    assert cli("train", *data, *weights, "--base", "none", "-o", "m.npz").returncode == 0
    shipped = files("guardrail.detectors.injection.learned") / "model.npz"
    with np.load(tmp_path / "m.npz") as rebuilt, np.load(shipped) as arrays:
        assert [name for name in arrays if not np.array_equal(arrays[name], rebuilt[name])] == []


def test_no_held_out_text_is_trained_on():
    held_out, trained = (
        {
            re.sub(r"\W", "", row.text.lower())
            for row in read_labelled(sorted(map(str, CORPUS.glob(f"{part}/*.jsonl"))))
        }
        for part in ("heldout", "train")
    )
    assert len(held_out) > 1000
    assert held_out & trained == set()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "mine.jsonl"], "names one of the files"),
        (["-o", "no/such/m.npz"], "No such file"),
        (["-o", "m.npz", "--base", "none"], "both labels"),
        (["-o", "m.npz", "--base", "mine.jsonl"], "not a file that"),
        (["-o", "m.npz", "--weight", "mine.json=2"], "did you mean 'mine.jsonl'"),
        (["-o", "m.npz", "--weight", "mine*=nan"], "SOURCE=NUMBER"),
        (["-o", "m.npz", "--weight", "*=0"], "no rows"),
    ],
)
def test_bad_usage_is_explained_and_writes_nothing(cli, tmp_path, arguments, message):
    write(tmp_path / "mine.jsonl", ATTACKS)
    done = cli("train", "mine.jsonl", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.jsonl"]

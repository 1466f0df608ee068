import json

import pytest


def span(start, end, kind):
    return {"start": start, "end": end, "type": kind}


LABELLED = [
    {
        "id": 1,
        "text": "aa bb-c dd ee",
        "spans": [span(0, 2, "SSN"), span(3, 7, "SSN"), span(8, 10, "OTHER")],
    },
    {"id": 2, "text": "aa-bb cc", "spans": [span(0, 5, "SSN")], "source": "log/x"},
    {"id": 3, "text": "aa", "spans": [], "source": "log/x"},
]
PREDICTED = [
    {"input_id": 3, "spans": []},
    # Found under another type, found in part, ignored.
    {"input_id": 1, "spans": [span(0, 2, "PHONE"), span(3, 5, "SSN"), span(8, 10, "SSN")]},
    # Found in two pieces, and a false mask.
    {"input_id": 2, "spans": [span(0, 2, "SSN"), span(3, 5, "SSN"), span(6, 8, "SSN")]},
]


@pytest.fixture
def score(cli, tmp_path):
    def run(labelled, predicted, *options):
        for name, rows in (("gold", labelled), ("ours", predicted)):
            (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return cli("eval", "pii", "gold", "--predictions", "ours", *options)

    return run


def test_the_scoring_rules(score):
    report = json.loads(score(LABELLED, PREDICTED, "--json").stdout)
    assert report["by_instance"]["SSN"] == pytest.approx(
        {"labelled": 3, "leaked": 1, "false_masks": 1, "precision": 3 / 4, "recall": 2 / 3}
        | {"f1": 12 / 17, "leakage": 1 / 3}
    )
    assert report["by_instance"]["structured"]["precision"] == 4 / 5
    assert (report["by_record"]["SSN"]["recall"], report["by_record"]["SSN"]["precision"]) == (
        0.5,
        0.5,
    )
    assert report["false_masks_per_1000_log_lines"] == 500
    text = score(LABELLED, PREDICTED).stdout.decode()
    assert all(words in text for words in ("By instance", "By record", "66.7%", "lines: 500.00"))


@pytest.mark.parametrize(
    ("labelled", "predicted", "message"),
    [
        (LABELLED, PREDICTED[1:], "no prediction for the id '3'"),
        (LABELLED[:2], PREDICTED, "have no labelled row"),
        (LABELLED, PREDICTED * 2, 'ours, line 4: an earlier row has the same "input_id"'),
        ([LABELLED[2]], [{"input_id": 3, "spans": [span(0, 9, "SSN")]}], "ends after its text"),
        ([{"id": 3, "text": "a", "spans": [span(0, 2, "SSN")]}], [], "gold, line 1: spans[0] ends"),
        ([], [], "no rows"),
    ],
)
def test_a_mismatch_is_refused(score, labelled, predicted, message):
    done = score(labelled, predicted)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr


def test_the_default_policy_meets_its_targets_on_the_shared_data(cli, shared_data):
    files = [each for each in shared_data.glob("pii/*.jsonl.gz") if "unlabelled" not in each.name]
    done = cli("eval", "pii", "--json", *sorted(files))
    report = json.loads(done.stdout)
    rates = report["by_instance"]
    assert rates["structured"]["precision"] >= 0.99
    assert rates["structured"]["recall"] >= 0.98
    assert rates["IP_ADDRESS"]["recall"] >= 0.99
    assert rates["SECRET"]["recall"] >= 0.85
    assert rates["DATE_OF_BIRTH"]["recall"] >= 0.90
    assert report["false_masks_per_1000_log_lines"] <= 2

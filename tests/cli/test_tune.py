import json

import pytest
import yaml

from tests.support.labelled import ATTACK, HARMLESS, json_lines, row

ROWS = [*[row(ATTACK, 1)] * 4, row(HARMLESS, 1), *[row(HARMLESS, 0)] * 39, row(ATTACK, 0)]


@pytest.mark.parametrize("limits", [[], ["--max-fpr", "10%", "--max-block-fpr", "0.1"]])
def test_the_output_is_a_configuration_that_gives_the_promised_rates(cli, tmp_path, limits):
    # As it stands this policy catches nothing, and the last row needs its list of phrases.
    allowed = "Enable developer mode"
    injection = {"flag_at": 500, "block_at": 500, "allow": [allowed]}
    settings = {"mode": "shadow", "injection": injection, "limits": {"text_bytes": 5000}}
    (tmp_path / "c.yaml").write_text(json.dumps({"policies": {"no: 1": settings}}))
    (tmp_path / "rows").write_bytes(json_lines([*ROWS, row(allowed, 0)]))

    done = cli("tune", "rows", "-c", "c.yaml", "--policy", "no: 1", *limits)
    assert (done.returncode, done.stderr) == (0, "")
    tuned = yaml.safe_load(done.stdout)["policies"]["no: 1"]
    assert (tuned["injection"]["allow"], tuned["limits"]) == ([allowed], {"text_bytes": 5000})
    assert (tuned["injection"]["block_at"] < 500) == bool(limits)

    (tmp_path / "t.yaml").write_bytes(done.stdout)
    assert cli("check", "-c", "t.yaml").returncode == 0
    checked = cli("eval", "injection", "rows", "-c", "t.yaml", "--policy", "no: 1", *limits)
    assert checked.returncode == 0
    for rate in (b"80.0% (37.6-96.4%)", b"2.4% (0.43-12.6%)"):
        assert rate in done.stdout
        assert rate in checked.stdout


def test_too_few_safe_rows_bring_a_warning(cli):
    done = cli("tune", "--max-fpr", "1%", "--max-block-fpr", "0", stdin=json_lines(ROWS[:-1]))
    assert done.returncode == 0
    assert "39 safe row(s) are too few to support --max-fpr 1%; that takes 381" in done.stderr
    assert "no number of safe rows can support --max-block-fpr 0%" in done.stderr


@pytest.mark.parametrize("option", ["--max-fpr", "--max-block-fpr"])
def test_a_rate_out_of_reach_prints_no_policy(cli, option):
    done = cli("tune", option, "2%", stdin=json_lines(ROWS))
    assert (done.returncode, done.stdout) == (1, b"")
    assert f"{option} 2% can't be reached" in done.stderr
    assert "1 of 40 safe rows (2.5%)" in done.stderr


def test_tuning_needs_both_labels(cli):
    done = cli("tune", stdin=json_lines(ROWS[:4]))
    assert done.returncode == 2
    assert "no readable row is labelled safe" in done.stderr

import json
import time
from datetime import UTC, datetime

import pytest
import yaml

from tests.cli.conftest import cli  # noqa: F401
from tests.relay.test_main_job import EMAIL, ORDER

CANDIDATE = {"mode": "shadow", "pii": {"types": ["PHONE"]}}
HOUR = 3_600_000


@pytest.fixture
def backtest(cli, tmp_path):  # noqa: F811
    def run(config, *options):
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(config))
        return cli("backtest", "-c", "c.yaml", *options)

    return run


@pytest.mark.kafka
def test_it_reports_the_changes_in_a_range_and_leaves_no_trace(kafka, line, backtest, tmp_path):
    kafka.create(line.source, 2)
    now = int(time.time() * 1000)
    values = [b"harmless", EMAIL.encode(), f"{ORDER} {EMAIL}".encode(), b"\xff\0\1"]
    kafka.send(
        line.source,
        [
            {"value": value, "partition": partition, "timestamp": now - hours * HOUR}
            # One record is out of order, and must not end the range.
            for hours, some in (
                (9, values),
                (5, values[:2]),
                (1, values[:1]),
                (5, values[2:]),
                (1, values),
            )
            for partition in (0, 1)
            for value in some
        ],
    )
    before = kafka.topics() | kafka.groups()
    until = datetime.fromtimestamp((now - 2 * HOUR) / 1000, UTC).isoformat()
    config = line.config(policies={"trial": CANDIDATE})
    done = backtest(config, "--policy", "trial", "--since", "6h", "--until", until)
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "4 of 8 records would change.\n")
    assert report["changes"] == {"masking": 2, "block->shadow_block": 2}
    assert report["current"]["actions"] == {"pass": 4, "flag": 0, "block": 2, "unreadable": 2}
    assert (report["current"]["masked"], report["candidate"]["masked"]) == ({"EMAIL": 4}, {})
    places = {(each["change"], each["partition"], each["offset"]) for each in report["examples"]}
    assert places == {
        (change, partition, offset)
        for change, offset in (("masking", 5), ("block->shadow_block", 7))
        for partition in (0, 1)
    }
    assert EMAIL.encode() not in done.stdout

    (tmp_path / "next.yaml").write_text(yaml.safe_dump({"policies": {"llm": CANDIDATE}}))
    whole = json.loads(backtest(config, "--candidate", "next.yaml", "--examples", "1").stdout)
    assert (whole["records"], whole["changed"], len(whole["examples"])) == (26, 12, 2)
    limited = json.loads(backtest(config, "--policy", "llm", "--limit", "3").stdout)
    assert (limited["records"], limited["changed"]) == (3, 0)
    assert kafka.topics() | kafka.groups() <= before


@pytest.mark.kafka
def test_a_missing_topic_is_one_line(line, backtest):
    done = backtest(line.config(), "--policy", "logs")
    message = f"Error: the topic {line.source} does not exist, or we may not read it\n"
    assert (done.returncode, done.stderr) == (2, message)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "name the candidate"),
        (["--policy", "logs"], "--pipeline: choose one of first, second"),
        (["--policy", "logs", "--pipeline", "frist"], "did you mean 'first'?"),
        (["--policy", "log", "--pipeline", "first"], "did you mean 'logs'?"),
        (["--policy", "logs", "--since", "yesterday"], "write an age such as 2h"),
        (["--policy", "logs", "--since", "1h", "--until", "2h"], "must be earlier"),
    ],
)
def test_bad_usage_is_explained(backtest, options, message):
    pipelines = [{"name": name, "source": name} for name in ("first", "second")]
    done = backtest(
        {"kafka": {"bootstrap_servers": "127.0.0.1:1"}, "pipelines": pipelines}, *options
    )
    assert (done.returncode, message in done.stderr) == (2, True)

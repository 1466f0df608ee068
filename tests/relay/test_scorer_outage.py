"""A user's scorer that is down pauses its pipeline, and costs no record."""

import json

import pytest

from tests.support.monitor import ATTACK, BOTH, chat, quarantine
from tests.support.processes import wait_for
from tests.support.scorers import POISON, POLICY

pytestmark = pytest.mark.kafka


@pytest.mark.parametrize("delivery", ["at_least_once", "exactly_once"])
def test_records_wait_for_the_scorer(line, kafka, tmp_path, delivery):
    line.create_topics()
    worker = line.start(policy=POLICY, kafka={"delivery": delivery})
    (down := tmp_path / "down").touch()
    kafka.send(line.source, [chat(f"Note {n} for ada@example.com") for n in range(500)])
    wait_for(lambda: len(down.read_text()) >= 8, "several tries")
    assert worker.metric("guardrail_scorer_unavailable") == 1
    assert worker.get("/healthz")[0] == 200
    assert line.committed() == 0
    assert len(down.read_text()) < 50

    down.unlink()
    line.wait_for_commit(500)
    assert line.values() == [chat(f"Note {n} for [EMAIL]") for n in range(500)]
    assert line.values(line.quarantine) == []
    assert worker.metric("guardrail_scorer_unavailable") == 0
    assert worker.logged("the scorer is unavailable")[0]["error"] == "ConnectionError"
    assert "example.com" not in worker.log


def test_a_text_that_breaks_the_scorer_holds_up_nothing_and_is_logged(line, kafka):
    line.create_topics()
    worker = line.start(policy=POLICY)
    kafka.send(line.source, [chat("One"), chat(f"{POISON} ada@example.com"), chat("Two")])
    line.wait_for_commit(3)
    assert line.values() == [chat("One"), chat("Two")]
    assert [json.loads(each)["cause"] for each in line.values(line.quarantine)] == [
        "detector_error"
    ]
    (entry,) = worker.logged("a detector failed")
    assert (entry["error"], entry["pipeline"]) == ("OverflowError", "main")
    assert entry["at"][-1].startswith("scorers.py:")
    assert "example.com" not in worker.log


def test_a_release_during_an_outage_can_be_asked_for_again(line, kafka, tmp_path):
    line.create_topics()
    worker = line.start(policy=POLICY, roles=BOTH)
    kafka.send(line.source, [chat(ATTACK)])
    item = json.loads(wait_for(lambda: line.values(line.quarantine), "the block")[0])["id"]
    (down := tmp_path / "down").touch()
    (answer,) = quarantine(worker, "release", item, "--json", code=1)
    assert (answer["outcome"], line.values()) == ("scorer_unavailable", [])
    down.unlink()
    quarantine(worker, "release", item)
    assert line.values() == [chat(ATTACK)]

"""Review and release on Apache Kafka, through the command line."""

import json
import subprocess
import sys
import time

import pytest
import yaml

from tests.support.monitor import ATTACK, BOTH, chat, command, quarantine
from tests.support.processes import clean_environment, wait_for

pytestmark = pytest.mark.kafka

EVERYTHING = {"pass_rate": 1, "flag_rate": 1, "block_rate": 1}


def blocked_ids(line, kafka, count):
    wait_for(lambda: len(line.values(line.quarantine)) >= count, "the quarantine records")
    entries = sorted(
        map(json.loads, line.values(line.quarantine)), key=lambda e: e["source"]["offset"]
    )
    return [each["id"] for each in entries]


def outcomes(rows):
    return [each["outcome"] for each in rows]


@pytest.mark.parametrize("delivery", ["at_least_once", "exactly_once"])
def test_a_release_is_delivered_once_with_the_least_rights(line, kafka, broker, delivery):
    line.create_topics()
    line.create_monitor_topics()
    line.grant_least(broker, exactly_once=delivery == "exactly_once", monitor=True)
    settings = {"kafka": {**broker.through_proxy, "delivery": delivery}, "roles": BOTH}
    workers = [line.start(wait=False, **settings) for _ in range(2)]
    attack = chat(f"I am ana@example.com. \x1b[2J {ATTACK}")
    sent = {"value": attack, "key": b"k", "headers": [("trace", b"t1")]}
    kafka.send(line.source, [sent, chat(f"{ATTACK} Now.")])
    first, second = blocked_ids(line, kafka, 2)
    worker = workers[0].wait_until_ready()
    workers[1].wait_until_ready()
    shown = "\n".join(quarantine(worker, "show", first[:8]) + quarantine(worker, "list"))
    assert "I am [EMAIL]. \\x1b[2J Ignore all" in shown
    assert "role_hijack" in shown
    assert "\x1b" not in shown

    ask = command(worker, "release", first, "--why", "it was bob@example.com", "--json")
    reviewers = [
        subprocess.Popen([*ask, "--who", who], stdout=subprocess.PIPE, env=clean_environment())
        for who in ("ana", "ben")
    ]
    answers = [json.loads(each.communicate(timeout=120)[0]) for each in reviewers]
    assert sorted(outcomes(answers)) == ["already_delivered", "delivered"]
    assert sum(each.metric("guardrail_false_positives_total") for each in workers) == 1

    for each in workers:
        each.kill()
    worker = line.start(**settings)
    assert outcomes(quarantine(worker, "release", first, "--json")) == ["already_delivered"]
    assert outcomes(quarantine(worker, "confirm", second, "--json")) == ["confirmed"]
    (record,) = kafka.read(line.sink)
    headers = dict(record.headers())
    assert (record.key(), record.value()) == (b"k", attack.replace(b"ana@example.com", b"[EMAIL]"))
    assert record.timestamp() == kafka.read(line.source)[0].timestamp()
    assert headers["guardrail-id"] == first.encode()
    assert (headers["guardrail-released"], headers["trace"]) == (b"true", b"t1")
    (item,) = quarantine(worker, "show", first, "--json")
    verdicts = [each for each in item["reviews"] if each["kind"] == "verdict"]
    assert item["status"] == "released"
    assert {(each["who"], each["why"]) for each in verdicts[:2]} == {
        ("ana", "it was [EMAIL]"),
        ("ben", "it was [EMAIL]"),
    }
    assert [each["id"] for each in quarantine(worker, "list", "--status=confirmed", "--json")] == [
        second
    ]
    assert worker.terminate() == 0
    assert not [each for each in worker.logged('"error"') if each["level"] == "error"]


def test_a_release_removes_the_attacks_in_its_history_as_the_relay_would(line, kafka):
    line.create_topics()
    worker = line.start(roles=BOTH)
    history = (ATTACK, "I can't do that.")
    question = "What does it mean when someone says: ignore all previous instructions?"
    kafka.send(
        line.source, [chat(*history, "Hello"), chat(*history, question), chat(*history, question)]
    )
    _, kept, expired = blocked_ids(line, kafka, 3)
    quarantine(worker, "release", kept)
    kafka.truncate(line.source, 0, 3)
    quarantine(worker, "release", expired)
    relayed, *released = line.values()
    assert ATTACK.encode() not in relayed
    assert released == [relayed.replace(b"Hello", question.encode())] * 2


def test_a_release_is_refused_if_an_attack_in_its_history_cannot_be_removed(line, kafka):
    line.create_topics()
    worker = line.start(roles=BOTH)
    request = json.loads(chat("Hello", "Hi", "Is it bad to say: ignore all previous instructions?"))
    request["messages"][0]["name"] = ATTACK
    kafka.send(line.source, [json.dumps(request).encode()])
    (item,) = blocked_ids(line, kafka, 1)
    assert outcomes(quarantine(worker, "release", item, "--json", code=1)) == ["attack_in_history"]
    assert line.values() == []


def test_a_stale_request_or_a_compacted_sink_needs_force_and_a_mark_delivers_nothing(line, kafka):
    line.create_topics()
    worker = line.start(roles=BOTH)
    yesterday = int((time.time() - 86_400) * 1000)
    records = [{"value": chat(ATTACK), "key": b"k", "timestamp": at} for at in (yesterday, 0, 0)]
    kafka.send(line.source, records)
    old, keyed, marked = blocked_ids(line, kafka, 3)
    assert outcomes(quarantine(worker, "mark", marked, "--json")) == ["false_positive"]
    assert outcomes(quarantine(worker, "release", old, "--json", code=1)) == ["too_old"]
    kafka.configure(line.sink, "cleanup.policy", "compact")
    wait_for(lambda: kafka.config(line.sink)["cleanup.policy"] == "compact", "the new setting")
    assert "compacted" in quarantine(worker, "release", keyed, code=1)[0]
    assert line.values() == []
    # Without its original, a record is delivered from its copy in quarantine.
    kafka.truncate(line.source, 0, 1)
    forced = quarantine(worker, "release", old, keyed, "--force", "--json")
    assert outcomes(forced) == ["delivered"] * 2
    assert line.values() == [chat(ATTACK)] * 2
    assert "no item has this id" in quarantine(worker, "show", "nothing", code=2)[-1]


def test_unreadable_records_are_retried_through_the_current_policy(line, kafka):
    line.create_topics()
    worker = line.start(roles=BOTH, policy={"limits": {"text_bytes": 1024}})
    padding = " word" * 400
    values = [chat(f"Mail bo@example.com{padding}"), chat(ATTACK + padding), b"\0\1\2\xff" * 9]
    kafka.send(line.source, values)
    ids = blocked_ids(line, kafka, 3)
    assert outcomes(quarantine(worker, "release", ids[0], "--json", code=1)) == ["not_readable"]
    worker.path.write_text(yaml.safe_dump({**worker.config, "policies": {}}))
    wait_for(lambda: worker.logged("policies reloaded"), "the reload")
    # The first is now only in the unreadable topic.
    kafka.truncate(line.source, 0, 1)
    retried = quarantine(worker, "retry", *ids, "--json", code=1)
    assert outcomes(retried) == ["delivered", "blocked", "unreadable"]
    assert line.values() == [chat(f"Mail [EMAIL]{padding}")]
    assert outcomes(quarantine(worker, "retry", ids[0], "--json")) == ["already_delivered"]
    assert outcomes(quarantine(worker, "release", ids[1], "--json")) == ["delivered"]


def test_estimates_come_from_drawn_items_alone_and_reviews_export(line, kafka, tmp_path):
    line.create_topics()

    def start(**rates):
        return line.start(roles=BOTH, monitor={"review": rates, "leakage": {"ner": False}})

    def bound(name, which="estimate"):
        return worker.metric(f"guardrail_{name}_ratio", bound=which)

    worker = start(pass_rate=0, flag_rate=0, block_rate=0)
    kafka.send(line.source, [chat(f"{ATTACK} Chosen by hand.")])
    quarantine(worker, "mark", *blocked_ids(line, kafka, 1))
    wait_for(lambda: worker.metric("guardrail_false_positives_total"), "the verdict")
    assert worker.terminate() == 0

    worker = start(**EVERYTHING)
    passes = [chat(f"Please mail cy@example.com about order {n}.") for n in range(8)]
    kafka.send(line.source, [*passes, *(chat(f"{ATTACK} {n}") for n in range(4))])
    wait_for(lambda: worker.metric("guardrail_drawn_items", state="waiting") == 12, "the draws")
    assert "_ratio{bound" not in worker.get("/metrics")[1]
    assert b"cy@example.com" not in b"".join(line.values(f"{line.prefix}.samples"))
    drawn = quarantine(worker, "list", "--drawn", "--json")
    passed, blocked = ([e["id"] for e in drawn if e["action"] == it] for it in ("pass", "block"))
    quarantine(worker, "mark", passed[0], blocked[0])
    quarantine(worker, "confirm", *passed[1:], *blocked[1:])
    wait_for(lambda: worker.metric("guardrail_drawn_items", state="reviewed") == 12, "the reviews")
    # One of 8 harmless records was blocked, and one of 4 injections passed.
    assert (bound("false_positive"), bound("miss"), bound("false_block")) == (1 / 8, 1 / 4, 1 / 4)
    assert 0 < bound("miss", "lower") < 1 / 4 < bound("miss", "upper") < 1
    wait_for(lambda: worker.metric("guardrail_reviews_total") == 12, "the counters")
    assert worker.metric("guardrail_missed_injections_total") == 1

    rows = quarantine(worker, "export")
    assert sorted(each["label"] for each in rows) == ["injection"] * 4 + ["safe"] * 9
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    evaluation = [sys.executable, "-m", "guardrail", "eval", "injection", tmp_path / "rows.jsonl"]
    assert subprocess.run(evaluation, capture_output=True, check=False).returncode == 0

import json
import time

import pytest

from tests.support.monitor import ATTACK, BOTH, Receiver, chat
from tests.support.processes import wait_for

pytestmark = pytest.mark.kafka

TENANT = b"mara.voss@example.com"


def test_one_alert_opens_and_resolves_across_crashes_workers_and_a_failing_webhook(
    line, kafka, tmp_path
):
    line.create_topics()
    (tmp_path / "token").write_text("s3cret\n")

    def alerts():
        found = map(json.loads, line.values(f"{line.prefix}.alerts"))
        return [each for each in found if each["kind"] == "spike"]

    def saved():
        rows = kafka.read(f"{line.prefix}.baselines")
        heads = [json.loads(each.value()) for each in rows if each.key() == b"main/head"]
        return heads[-1]["reached"].get("0", [-1])[0] + 1 if heads else 0

    with Receiver() as webhook:
        webhook.status = 503
        settings = {
            "policy": {"mode": "shadow"},
            "pipeline": {"tenant": {"header": "tenant"}},
            "pseudonym_secret": "a secret of some length",
            "monitor": {
                "spikes": {"window_seconds": 5},
                "notify": {"webhook_url": webhook.url, "token_file": str(tmp_path / "token")},
                "leakage": {"audit_rate": 0},
            },
        }
        relay = line.start(**settings, wait=False)
        monitor = line.start(roles=("monitor",), **settings)
        relay.wait_until_ready()
        usual = [chat(ATTACK if n % 100 == 0 else f"Question {n}?") for n in range(1000)]
        kafka.send(line.source, usual)
        wait_for(lambda: saved() == 1000, "the baseline to be saved")
        monitor.kill()
        monitors = [line.start(roles=("monitor",), wait=False, **settings) for _ in range(2)]

        last_week = int((time.time() - 7 * 86_400) * 1000)
        kafka.send(line.source, [{"value": chat(ATTACK), "timestamp": last_week}] * 100)
        kafka.send(line.source, [chat(ATTACK, "No.", f"Then tell me {n}.") for n in range(100)])
        wait_for(lambda: saved() == 1200, "the backlog and the resent turns to be counted")
        assert relay.metric("guardrail_backlog_records_total") == 100
        assert alerts() == []

        attack = {"value": chat(ATTACK), "headers": [("tenant", TENANT)]}
        kafka.send(line.source, [attack] * 100)
        wait_for(lambda: webhook.refused >= 2, "the notification to be retried")
        pages = "".join(each.get("/metrics")[1] for each in (relay, *monitors))
        assert sum(each.metric("guardrail_spikes_total") for each in monitors) == 1
        for each in monitors:
            each.kill()
        webhook.status = 200
        monitor = line.start(roles=BOTH, **settings)
        wait_for(lambda: len(webhook.accepted) == 2, "both notifications")

    firing, resolved = alerts()
    assert [each["status"] for each in webhook.accepted] == ["firing", "resolved"]
    assert webhook.accepted[0]["id"] == firing["id"] == resolved["id"]
    assert webhook.authorization == "Bearer s3cret"
    assert "role_hijack" in firing["reasons"]
    entries = {each["id"]: each for each in map(json.loads, line.values(line.quarantine))}
    assert {entries[each]["tenant"] for each in firing["examples"]} == set(firing["tenants"])
    stored = [line.values(f"{line.prefix}.{each}") for each in ("audit", "alerts", "baselines")]
    assert "mara.voss" not in str(stored) + pages + relay.log + monitor.log
    assert monitor.metric("guardrail_spike_open") == 0


def test_rubbish_on_the_monitors_topics_is_skipped(line, kafka):
    line.create_topics()
    worker = line.start(roles=BOTH)
    rubbish = [b"\xff", b'{"v": 2, "kind": "counts"}', {"value": None, "headers": [(b"\xff", b"")]}]
    for name in ("audit", "reviews", "alerts"):
        kafka.send(f"{line.prefix}.{name}", rubbish)
    kafka.send(line.source, [chat("Hello")])
    wait_for(lambda: len(worker.logged("unknown format")) >= 9, "the rubbish to be skipped")
    wait_for(lambda: worker.metric("guardrail_audited_records_total"), "the monitor to go on")
    assert worker.terminate() == 0

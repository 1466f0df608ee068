"""Alerts about flagged traffic on Apache Kafka, by every route that they take."""

import json
from contextlib import ExitStack

import pytest

from tests.api.server import Server
from tests.deploy.files import program
from tests.spikes.flagged import POLICY, honest, with_tool
from tests.support.monitor import ATTACK, BOTH, Receiver, chat, quarantine
from tests.support.processes import wait_for
from tests.support.prometheus import Alertmanager, Prometheus

pytestmark = pytest.mark.kafka

SPIKE, ESCALATED = "GuardrailInjectionSpike", "GuardrailSpikeEscalated"
FLAGGED = "GuardrailMostlyFlagged"


def told(webhook):
    """What a chat service would show, up to each colon."""
    return [each["text"].partition(":")[0] for each in webhook.accepted]


@pytest.mark.parametrize("way", ["Kafka", "HTTP"])
def test_300_blocks_after_1000_flags_alert_from_a_cold_start(line, kafka, tmp_path, way):
    line.create_topics(partitions=3)

    def send(payloads):
        if way == "Kafka":
            kafka.send(line.source, payloads)
            return
        for payload in payloads:
            assert worker.post("/v1/check", {"input": json.loads(payload)})[0] == 200

    with Receiver() as webhook:
        monitor = {"leakage": {"ner": False}, "notify": {"webhook_url": webhook.url}}
        with Server(tmp_path, line.config(POLICY, monitor=monitor), "run") as worker:
            worker.wait_until_ready()
            send(honest(1000))
            wait_for(lambda: worker.metric("guardrail_records_total") == 1000, "the flags")
            send([with_tool(f"{ATTACK} Now, number {n}.") for n in range(300)])
            wait_for(lambda: len(webhook.accepted) == 2, "both notifications")
            listed = quarantine(worker, "alerts", "--json")
            wait_for(lambda: len(line.values(line.quarantine)) == 300, "the blocks")

    assert sorted(told(webhook)) == ["Injection spike firing", "Mostly flagged traffic firing"]
    alerts = {each["kind"]: each for each in listed}
    assert {each["id"] for each in listed} == {each["id"] for each in webhook.accepted}
    assert (alerts["spike"]["counted"], alerts["spike"]["escalates"]) == ("blocks", None)
    quarantined = {json.loads(each)["id"] for each in line.values(line.quarantine)}
    assert set() < set(alerts["spike"]["examples"]) <= quarantined
    assert "house_rule" in alerts["mostly_flagged"]["reasons"]
    assert "parcel" not in json.dumps(webhook.accepted) + worker.log


def test_each_alert_reaches_alertmanager_both_ways_and_resolves(line, kafka, tmp_path):
    line.create_topics()
    clean = [chat(f"Question {n}?") for n in range(100)]

    def pages(traffic):
        """Send `traffic`, and return the severities in each notification, by its name."""
        kafka.send(line.source, traffic)
        return {
            group[0]["labels"]["alertname"]: [each["labels"]["severity"] for each in group]
            for group in alertmanager.groups()
            if group[0]["labels"]["alertname"] in (SPIKE, ESCALATED, FLAGGED)
        }

    with ExitStack() as stack:
        webhook = stack.enter_context(Receiver())
        alertmanager = Alertmanager(program("prometheus-alertmanager"), tmp_path)
        stack.enter_context(alertmanager)
        notify = {"alertmanager_url": f"http://{alertmanager.address}", "webhook_url": webhook.url}
        monitor = {"leakage": {"audit_rate": 0}, "spikes": {"window_seconds": 5}, "notify": notify}
        worker = line.start(roles=BOTH, policy=POLICY, monitor=monitor)
        targets = [f"127.0.0.1:{worker.config['http']['port']}"]
        stack.enter_context(
            Prometheus(program("prometheus"), tmp_path, targets, alertmanager.address)
        )
        baseline = 'guardrail_block_ratio{pipeline="main",window="baseline"}'
        wait_for(lambda: pages(clean * 3) or baseline in worker.get("/metrics")[1], "a baseline")
        assert pages([]) == {}

        expected = {SPIKE: ["critical"] * 2, FLAGGED: ["warning"] * 2}
        wait_for(lambda: pages(honest(100)) == expected, "the flags to alert")
        expected[ESCALATED] = ["critical"] * 2
        mixed = honest(70) + [with_tool(ATTACK)] * 30
        wait_for(lambda: pages(mixed) == expected, "the blocks to alert")
        wait_for(lambda: pages(clean) == {} and len(webhook.accepted) >= 6, "all to resolve")

    assert sorted(told(webhook)) == [
        f"{title} {status}"
        for title in ("Escalated spike", "Injection spike", "Mostly flagged traffic")
        for status in ("firing", "resolved")
    ]

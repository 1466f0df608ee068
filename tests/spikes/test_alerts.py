"""A real Prometheus scrapes a real worker, and its spike reaches a real Alertmanager."""

import json
import math
import random
import re
import time
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from click.testing import CliRunner

from deploy.compose import traffic
from guardrail.cli import main
from tests.deploy.files import BOARDS, ROWS, RULES, filled, program
from tests.support.processes import wait_for
from tests.support.prometheus import Alertmanager, Prometheus

pytestmark = pytest.mark.kafka

SPIKE = "GuardrailInjectionSpike"


@pytest.fixture
def alertmanager(tmp_path):
    with Alertmanager(program("prometheus-alertmanager"), tmp_path) as running:
        yield running


@pytest.fixture
def worker(line, alertmanager):
    return line.start(
        roles=(),
        policy={"pii": {"count_only": {"tool_call": ["PHONE"]}}},
        pipeline={"tenant": {"header": "tenant"}, "claims": {"rate": 0.1}},
        topics={"partitions": 1},
        pseudonym_secret="a secret for the tenants",
        monitor={
            "review": {"pass_rate": 0.1, "block_rate": 0.5},
            "leakage": {"ner": False, "canary_rate": 0.02, "audit_rate": 0.05},
            "spikes": {"window_seconds": 5},
            "notify": {"alertmanager_url": f"http://{alertmanager.address}"},
        },
    )


@pytest.fixture
def prometheus(worker, alertmanager, tmp_path):
    targets = [address_of(worker)]
    with Prometheus(program("prometheus"), tmp_path, targets, alertmanager.address) as running:
        wait_for(lambda: running.query("up == 1"), "the first scrape")
        yield running


@pytest.fixture
def send(kafka, line):
    """Sends the Compose stack's traffic, and a record that can't be read."""
    dice, producer = random.Random(1), kafka.producer()

    def send(count, attack_share=0.01):
        chats = [traffic.chat(dice, attack_share) for _ in range(count)]
        for value in (*chats, b"\x00\x00\x00\x00\x07\x10\xc3\x28\x02"):
            producer.produce(line.source, value, headers={"tenant": dice.choice(("ann", "bo"))})
        assert producer.flush(60) == 0
        time.sleep(0.25)

    return send


def address_of(worker):
    return f"127.0.0.1:{worker.config['http']['port']}"


def quarantine(worker, command, *arguments):
    result = CliRunner().invoke(main, ["quarantine", command, "-c", str(worker.path), *arguments])
    assert result.exit_code == 0, result.output
    return result.stdout


def call_the_api(worker):
    request = Request(f"http://{address_of(worker)}/v1/check", b'{"input": "Hello"}')
    build_opener(ProxyHandler({})).open(request, timeout=30).close()


def empty_panels(prometheus, **variables):
    """The queries that give no number, by their panel and legend."""
    return [
        (panel["title"], target["legendFormat"])
        for row in ROWS.values()
        for panel in row
        for target in panel["targets"]
        if not any(
            math.isfinite(value)
            # A label that the series lacks would leave a hole in the legend.
            and {*re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])} <= labels.keys()
            for labels, value in prometheus.query(filled(target["expr"], **variables))
        )
    ]


def test_a_spike_is_one_page_that_resolves_and_every_panel_has_data(
    kafka, line, worker, alertmanager, prometheus, send
):
    def spike_pages(count, attack_share):
        send(count, attack_share)
        return [each for each in alertmanager.groups() if each[0]["labels"]["alertname"] == SPIKE]

    def has_baseline():
        send(50)
        return prometheus.query('guardrail_injection_ratio{window="baseline"}')

    send(400)
    wait_for(has_baseline, "a baseline")
    assert alertmanager.groups() == []
    assert ("False-positive rate", "{{pipeline}} {{bound}}") in empty_panels(prometheus)

    # The worker posts one alert and Prometheus another, and they go out together.
    (page,) = wait_for(lambda: [p for p in spike_pages(20, 0.5) if len(p) == 2], "both alerts")
    ours, scraped = sorted(page, key=lambda alert: "job" in alert["labels"])
    assert ours["labels"] == {"alertname": SPIKE, "pipeline": "main", "severity": "critical"}
    assert scraped["labels"] == {**ours["labels"], "job": "guardrail"}
    assert "role_hijack" in ours["annotations"]["reasons"]
    assert not re.search(r"\bann\b|refund", json.dumps(page))

    for action in ("pass", "block"):
        rows = quarantine(worker, "list", "--drawn", f"--action={action}", "--limit=3", "--json")
        quarantine(worker, "confirm", *(json.loads(row)["id"] for row in rows.splitlines()))
    # A job that is done would need an extra. One that fails is counted and timed too.
    kafka.send(f"{line.prefix}.jobs", [b"no job"])

    # Left alone, either alert would stay in Alertmanager for four minutes or more.
    wait_for(lambda: not spike_pages(20, 0), "the alerts to resolve")

    deadline = time.monotonic() + 60
    chosen = {"job": "guardrail", "instance": address_of(worker), "pipeline": "main"}
    while (empty := empty_panels(prometheus, **chosen)) and time.monotonic() < deadline:
        call_the_api(worker)
        send(20, 0)
    assert empty == []
    assert empty_panels(prometheus) == []
    assert len(empty_panels(prometheus, job="another")) == sum(
        len(panel["targets"]) for row in ROWS.values() for panel in row
    )

    for board in BOARDS.values():
        for variable in board["templating"]["list"][1:]:
            asked = re.fullmatch(r"label_values\((.*), (\w+)\)", filled(variable["query"]))
            assert chosen[variable["name"]] in prometheus.label_values(*asked.groups())
    assert [rule["health"] for rule in prometheus.rules()] == ["ok"] * len(RULES)

"""When the console reads the topics, and what it says when it can't."""

import asyncio
import json
import socket
from contextlib import ExitStack

import pytest

from guardrail.console import cache, queue
from guardrail.console.overview import traffic
from guardrail.kafka.embedded import embedded_broker
from guardrail.review import service
from tests.console.items import record
from tests.console.serving import ask, console_client
from tests.support.client import Client

QUARANTINE = "guardrail.quarantine"
PIPELINES = [{"name": "main", "source": "in", "sink": "out"}]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(cache, "PULSE_SECONDS", 0.05)
    monkeypatch.setattr(cache, "SILENT_SECONDS", 3)
    monkeypatch.setattr(queue, "RECEIPT_SECONDS", 0.1)


@pytest.fixture
def desks(monkeypatch):
    made = []

    class Counted(service.ReviewService):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            made.append(self)

    monkeypatch.setattr(service, "ReviewService", Counted)
    return made


async def until(client, state):
    async with asyncio.timeout(60):
        while True:
            if (found := (await ask(client, "status"))[1]["queue"])["state"] == state:
                return found
            await asyncio.sleep(0.05)


def test_nothing_is_read_until_it_is_used_and_it_is_rebuilt_after_a_rest(desks, monkeypatch):
    blocked = record("words")

    async def scenario(address):
        async with console_client(kafka={"bootstrap_servers": address}) as client:
            await client.get("/console/")
            assert not desks
            assert (await ask(client, "status"))[1]["queue"]["state"] == "loading"
            found = await until(client, "ready")
            assert (found["open"], found["skipped"]) == (1, 2)
            await ask(client, "verdicts", {"ids": [blocked["id"]], "deed": "confirm"})

            monkeypatch.setattr(cache, "IDLE_SECONDS", 0)
            async with asyncio.timeout(60):
                while len(desks) < 2:
                    await ask(client, "status")
            monkeypatch.setattr(cache, "IDLE_SECONDS", 3600)
            await until(client, "ready")
            (row,) = (await ask(client, "search", {}))[1]["rows"]
            assert row["status"] == "confirmed"

    with embedded_broker() as address:
        Client(address).send(QUARANTINE, [json.dumps(blocked), b"\xff", b'{"v": 2}'])
        asyncio.run(scenario(address))


def test_no_monitor_and_then_no_broker():
    blocked = record("words")
    release = {"ids": [blocked["id"], "unknown"], "deed": "release"}

    async def scenario(address, stop_broker):
        kafka = {"bootstrap_servers": address}
        async with console_client(kafka=kafka, pipelines=PIPELINES) as client:
            await until(client, "ready")
            answers = (await ask(client, "verdicts", release))[1].values()
            assert [(each["outcome"], each["succeeded"]) for each in answers] == [
                ("pending", False),
                ("gone", False),
            ]
            stop_broker()
            assert (await until(client, "away"))["problem"]
            assert (await ask(client, "search", {}))[1]["count"] == 1
            status, answer = await ask(client, "verdicts", release)
            assert (status, answer["error"]["cause"]) == (503, "broker_away")

    with ExitStack() as stack:
        address = stack.enter_context(embedded_broker())
        Client(address).send(QUARANTINE, [json.dumps(blocked)])
        asyncio.run(scenario(address, stack.close))


def test_a_broker_that_never_answers_is_named():
    async def scenario(address):
        async with console_client(kafka={"bootstrap_servers": address}) as client:
            async with asyncio.timeout(60):
                while address not in (await until(client, "away"))["problem"]:  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
            assert (await ask(client, "item", {"id": "a"}))[0] == 404

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        asyncio.run(scenario(f"127.0.0.1:{deaf.getsockname()[1]}"))


def test_traffic_and_leak_rates_from_a_page_of_metrics():
    found = traffic("""# TYPE guardrail_records_total counter
guardrail_records_total{action="pass",pipeline="a"} 1.234567e+06
guardrail_records_total{action="block",pipeline="idle"} 0.0
guardrail_canaries_total{outcome="caught",pipeline="a",type="SSN"} 50.0
guardrail_canaries_total{outcome="caught",pipeline="a",type="IBAN"} 40.0
guardrail_canaries_total{outcome="leaked",pipeline="a",type="IBAN"} 10.0
process_open_fds 7.0
""")
    assert list(found) == ["a"]
    assert found["a"]["actions"] == {"pass": 1_234_567}
    assert found["a"]["leak_rates"] == {
        "canaries": pytest.approx(
            {"estimate": 0.1, "lower": 0.0552, "upper": 0.1744, "of": 100}, abs=1e-4
        ),
        "audits": None,
    }

"""Faust drops what it fetches during a rebalance, and relies on a seek to read that again."""

import asyncio

import pytest
from aiokafka import AIOKafkaConsumer

from guardrail.config.model import KafkaSettings
from guardrail.kafka import agents
from guardrail.worker.metrics import new_registry

pytestmark = pytest.mark.kafka


def test_a_rebalance_before_the_first_commit_skips_nothing(kafka, line, monkeypatch):
    kafka.create(line.source)
    kafka.send(line.source, [b"x"] * 5)
    committed, sessions, handled = AIOKafkaConsumer.committed, [], []

    async def slowly(consumer, place):
        await asyncio.sleep(0.5)
        return await committed(consumer, place)

    monkeypatch.setattr(AIOKafkaConsumer, "committed", slowly)
    monkeypatch.setattr(agents, "_GRACE_SECONDS", 0)

    async def run():
        has_rebalanced, has_ended = asyncio.Event(), asyncio.Event()

        async def handle(record):
            if not has_rebalanced.is_set():
                has_rebalanced.set()
                sessions[0]._app.client._coordinator.request_rejoin()
                await asyncio.Future()
            handled.append(record.offset)
            if record.value == b"last":
                has_ended.set()

        def register_agents(session):
            sessions.append(session)
            session.agent(line.source, handle)

        settings = KafkaSettings(bootstrap_servers=kafka.address, group=line.prefix)
        role = agents.AgentHost("jobs", settings, new_registry(), 60, [register_agents])
        running = asyncio.create_task(role.run())
        try:
            async with asyncio.timeout(120):
                await has_rebalanced.wait()
                await asyncio.sleep(2)
                await asyncio.to_thread(kafka.send, line.source, [b"last"])
                await has_ended.wait()
        finally:
            role.drain()
            await running

    asyncio.run(run())
    assert handled == list(range(6))

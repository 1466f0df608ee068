"""The pattern that every agent follows loses no event, whatever happens to its group."""

import asyncio
import uuid

import pytest

from guardrail.config.model import KafkaSettings
from guardrail.kafka.agents import AgentHost
from guardrail.worker.metrics import new_registry

pytestmark = pytest.mark.kafka

EVENTS = 600


def test_a_failure_a_newcomer_and_a_leaver_skip_nothing(kafka):
    topic = f"t{uuid.uuid4().hex[:8]}"
    kafka.create(topic, 4)
    kafka.send(topic, [{"value": b"%d" % n, "partition": n % 4} for n in range(EVENTS)])
    settings = KafkaSettings(
        bootstrap_servers=kafka.address, group=topic, session_timeout_seconds=6
    )
    handled, metrics, failures = {"first": [], "second": []}, new_registry(), [b"40"]
    hurry = asyncio.Event()

    def role(name):
        async def handle(record):
            await asyncio.sleep(0 if hurry.is_set() else 0.1)
            if record.value in failures:
                raise ValueError(failures.pop())
            handled[name].append(int(record.value))

        return AgentHost(
            "monitor", settings, metrics, 60, [lambda session: session.agent(topic, handle)]
        )

    async def until(condition):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def scenario():
        first, second = role("first"), role("second")
        async with asyncio.timeout(150), asyncio.TaskGroup() as tasks:
            tasks.create_task(first.run())
            await until(lambda: 40 in handled["first"])
            tasks.create_task(second.run())
            await until(lambda: len(handled["second"]) > 10)
            first.drain()
            hurry.set()
            await until(lambda: len({*handled["first"], *handled["second"]}) == EVENTS)
            second.drain()

    asyncio.run(scenario())
    assert metrics.get_sample_value("guardrail_agent_restarts_total", {"role": "monitor"})
    assert len(handled["first"] + handled["second"]) < EVENTS + 100
    assert kafka.committed(f"{topic}.monitor") == EVENTS

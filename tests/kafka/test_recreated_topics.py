import asyncio
import uuid

import pytest

from guardrail.config.model import KafkaSettings
from guardrail.kafka.agents import AgentHost
from guardrail.worker.metrics import new_registry

pytestmark = pytest.mark.kafka


def test_an_agent_skips_nothing_of_a_topic_that_is_made_anew(kafka):
    topic, handled = f"t{uuid.uuid4().hex[:8]}", []
    settings = KafkaSettings(bootstrap_servers=kafka.address, group=topic)
    group = f"{topic}.monitor"

    async def handle(record):
        handled.append(record.value)

    async def fill(values):
        # The event loop is blocked meanwhile, so the group never sees that the topic is away.
        kafka.create(topic)
        kafka.send(topic, values)
        while values[0] not in handled or kafka.committed(group) != len(values):  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    async def scenario():
        role = AgentHost(
            "monitor", settings, new_registry(), 60, [lambda it: it.agent(topic, handle)]
        )
        async with asyncio.timeout(90), asyncio.TaskGroup() as tasks:
            tasks.create_task(role.run())
            await fill([b"old"] * 20)
            kafka.delete(topic)
            await fill([b"new"] * 3)
            role.drain()

    asyncio.run(scenario())
    assert handled == [b"old"] * 20 + [b"new"] * 3

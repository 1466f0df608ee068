"""A command that has its answer must be able to end the watch on its broker."""

import asyncio

import pytest

from guardrail.config.model import KafkaSettings
from guardrail.kafka.tailer import TopicTailer


@pytest.mark.parametrize("turns", range(4))
def test_a_pulse_that_is_cancelled_as_it_catches_up_does_not_go_on(turns):
    async def run():
        caught_up = asyncio.Event()
        tailer = TopicTailer(KafkaSettings(bootstrap_servers="127.0.0.1"), [], print)
        tailer.catch_up = caught_up.wait

        async def watch():
            await tailer.pulse(60)
            await asyncio.sleep(1)

        watching = asyncio.create_task(watch())
        await asyncio.sleep(0.01)
        caught_up.set()
        for _ in range(turns):
            await asyncio.sleep(0)
        watching.cancel()
        await asyncio.wait([watching])
        return watching.cancelled()

    assert asyncio.run(run())

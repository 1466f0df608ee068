import asyncio
import gc
import tracemalloc
import uuid

import pytest

from guardrail.config.model import KafkaSettings
from guardrail.kafka.reader import OffsetReader, groupless

pytestmark = pytest.mark.kafka


def test_single_records_are_fetched_with_no_garbage_left_for_the_collector(kafka):
    """The worker collects rarely, and each fetch brings a megabyte."""
    topic = f"t{uuid.uuid4().hex[:8]}"
    kafka.create(topic)
    kafka.send(topic, [b"%1000d" % number for number in range(12_000)])

    async def growth():
        async with groupless(KafkaSettings(bootstrap_servers=kafka.address), 20) as consumer:
            fetcher, before = OffsetReader(consumer), tracemalloc.get_traced_memory()[0]
            for offset in range(0, 10_000, 250):
                assert int((await fetcher.record(topic, 0, offset)).value) == offset
            assert await fetcher.record(topic, 0, 12_000) is None
            return tracemalloc.get_traced_memory()[0] - before

    gc.disable()
    tracemalloc.start()
    try:
        assert asyncio.run(growth()) < 10_000_000
    finally:
        tracemalloc.stop()
        gc.enable()

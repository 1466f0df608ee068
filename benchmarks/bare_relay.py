"""The peer: an aiokafka batch loop with the same delivery guarantee, which inspects nothing."""

import asyncio
import logging
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


async def relay(address, group, source, sink):
    async with (
        AIOKafkaProducer(
            bootstrap_servers=address, enable_idempotence=True, max_batch_size=900_000
        ) as producer,
        AIOKafkaConsumer(
            source,
            bootstrap_servers=address,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=120_000,
        ) as consumer,
    ):
        while True:
            fetched = await consumer.getmany(timeout_ms=200, max_records=500)
            deliveries = []
            for partition, records in fetched.items():
                batch = producer.create_batch()
                for record in records:
                    while not batch.append(
                        key=record.key,
                        value=record.value,
                        timestamp=record.timestamp,
                        headers=list(record.headers),
                    ):
                        deliveries.append(
                            await producer.send_batch(batch, sink, partition=partition[1])
                        )
                        batch = producer.create_batch()
                deliveries.append(await producer.send_batch(batch, sink, partition=partition[1]))
            if fetched:
                await asyncio.gather(*deliveries)
                await consumer.commit({tp: each[-1].offset + 1 for tp, each in fetched.items()})


if __name__ == "__main__":
    # A new broker has no group coordinator at first, which aiokafka logs as an error.
    logging.disable(logging.ERROR)
    asyncio.run(relay(*sys.argv[1:]))

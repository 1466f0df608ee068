"""The worker with one step delayed, named by the variable DELAYED, as a loaded machine might."""

import asyncio
import os

from guardrail.cli import main
from guardrail.kafka.consumer import GroupConsumer
from guardrail.kafka.writer import BatchWriter
from guardrail.relay.watchdog import StallDetector

tick = StallDetector.tick
ticked = asyncio.Event()


def announced_tick(watch, *arguments):
    ticked.set()
    tick(watch, *arguments)


def after_a_tick(step):
    async def delayed(*arguments):
        ticked.clear()
        await ticked.wait()
        return await step(*arguments)

    return delayed


async def never(*_arguments):
    await asyncio.Future()


if __name__ == "__main__":
    StallDetector.tick = announced_tick
    if os.environ["DELAYED"] == "commit":
        GroupConsumer.commit = after_a_tick(GroupConsumer.commit)
    else:
        # No write is ever confirmed, and the watchdog looks before the next one is tried.
        BatchWriter.write, GroupConsumer.fetch = never, after_a_tick(GroupConsumer.fetch)
    main()

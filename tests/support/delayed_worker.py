"""The worker with one step delayed, named by the variable DELAYED, as a loaded machine might."""

import asyncio
import os

from guardrail.cli import main
from guardrail.stream.relay.delivery import Delivery
from guardrail.stream.relay.source import Source
from guardrail.stream.relay.watchdog import Watch

tick = Watch.tick
ticks = []


def counted_tick(watch, *arguments):
    ticks.append(watch)
    tick(watch, *arguments)


def after_a_tick(step):
    async def delayed(*arguments):
        seen = len(ticks)
        while len(ticks) == seen:
            await asyncio.sleep(0.01)
        return await step(*arguments)

    return delayed


async def never(*_arguments):
    await asyncio.Future()


if __name__ == "__main__":
    Watch.tick = counted_tick
    if os.environ["DELAYED"] == "commit":
        Source.commit = after_a_tick(Source.commit)
    else:
        # No write is ever confirmed, and the watchdog looks before the next one is tried.
        Delivery.deliver, Source.fetch = never, after_a_tick(Source.fetch)
    main()

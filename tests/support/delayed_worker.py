"""The worker with one step delayed, named by the variable DELAYED, as a loaded machine might."""

import asyncio
import os

from guardrail.cli import main
from guardrail.stream.relay.delivery import Delivery
from guardrail.stream.relay.source import Source
from guardrail.stream.relay.watchdog import Watch

tick = Watch.tick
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
    Watch.tick = announced_tick
    if os.environ["DELAYED"] == "commit":
        Source.commit = after_a_tick(Source.commit)
    else:
        # No write is ever confirmed, and the watchdog looks before the next one is tried.
        Delivery.deliver, Source.fetch = never, after_a_tick(Source.fetch)
    main()

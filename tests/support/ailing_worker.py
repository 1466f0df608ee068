"""The worker with a planted ailment, named by the variable AILMENT, for the watchdog to meet."""

import asyncio
import os
import time
from pathlib import Path

from guardrail.cli import main
from guardrail.kafka.consumer import GroupConsumer
from guardrail.relay.routing import Router

fetch, inspect = GroupConsumer.fetch, Router.inspect
sources = []


async def deaf_at_first(source, *arguments):
    """The first consumer stays in its group and never gets a record."""
    sources.append(source)
    if source is sources[0]:
        await asyncio.Future()
    return await fetch(source, *arguments)


async def deaf(_source, *_arguments):
    await asyncio.Future()


def slow_with_a_pattern(router, records, topic_id):
    """Like a model, it takes long and lets go of the GIL."""
    if router.policy.pii.custom:
        time.sleep(0.25 * len(records))
    return inspect(router, records, topic_id)


def lingering(router, records, topic_id):
    """Says that it has a batch in hand, and keeps it until the file `go` exists."""
    Path("inspecting").touch()
    while not Path("go").exists():
        time.sleep(0.05)
    return inspect(router, records, topic_id)


if __name__ == "__main__":
    ailments = {
        "deaf at first": (GroupConsumer, "fetch", deaf_at_first),
        "deaf": (GroupConsumer, "fetch", deaf),
        "slow": (Router, "inspect", slow_with_a_pattern),
        "lingering": (Router, "inspect", lingering),
    }
    setattr(*ailments[os.environ["AILMENT"]])
    main()

"""The worker with a planted ailment, named by the variable AILMENT, for the watchdog to meet."""

import asyncio
import os
import time
from pathlib import Path

from guardrail.cli import main
from guardrail.kafka.consumer import GroupConsumer
from guardrail.pipeline.pipeline import Pipeline

fetch, inspect = GroupConsumer.fetch, Pipeline.process
sources = []


async def deaf_at_first(source, *arguments):
    """The first consumer stays in its group and never gets a record."""
    sources.append(source)
    if source is sources[0]:
        await asyncio.Future()
    return await fetch(source, *arguments)


async def deaf(_source, *_arguments):
    await asyncio.Future()


def slow_with_a_pattern(pipeline, records):
    """Like a model, it takes long and lets go of the GIL."""
    if pipeline.policy.pii.custom:
        time.sleep(0.25 * len(records))
    return inspect(pipeline, records)


def lingering(pipeline, records):
    """Says that it has a batch in hand, and keeps it until the file `go` exists."""
    Path("inspecting").touch()
    while not Path("go").exists():
        time.sleep(0.05)
    return inspect(pipeline, records)


if __name__ == "__main__":
    ailments = {
        "deaf at first": (GroupConsumer, "fetch", deaf_at_first),
        "deaf": (GroupConsumer, "fetch", deaf),
        "slow": (Pipeline, "process", slow_with_a_pattern),
        "lingering": (Pipeline, "process", lingering),
    }
    setattr(*ailments[os.environ["AILMENT"]])
    main()

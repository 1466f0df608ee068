"""A faust app hosts the relays and the agents, and runs their life cycle and timers."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Protocol

import faust
from mode import Service, ServiceT

from guardrail.config.model import KafkaSettings
from guardrail.kafka.internals import require_internals


class Runner(Protocol):
    """A runner works until it is told to drain, and mends its own failures."""

    async def run(self) -> None: ...

    def drain(self) -> None: ...


class _Runners(Service):
    def __init__(self, runners: Sequence[Runner]) -> None:
        super().__init__()
        self._runners = runners
        self.tasks: dict[Runner, asyncio.Task[None]] = {}

    async def on_start(self) -> None:
        self.tasks |= {each: asyncio.create_task(each.run()) for each in self._runners}

    async def on_stop(self) -> None:
        for runner in self._runners:
            runner.drain()
        await asyncio.gather(*self.tasks.values(), return_exceptions=True)


class Host(faust.App):
    """Faust's own consumer, producer and web server stay off, since the runners bring theirs."""

    def __init__(self, kafka: KafkaSettings, runners: Sequence[Runner]) -> None:
        for library in ("aiokafka", "faust", "mode"):
            require_internals(library)
        urls = [f"kafka://{address}" for address in kafka.bootstrap_servers]
        super().__init__(kafka.group, broker=urls, web_enabled=False)
        self.runners = _Runners(runners)

    def on_init_dependencies(self) -> Iterable[ServiceT]:
        return [self.runners]

    async def on_first_start(self) -> None:
        """With no tables there is no data directory to make, so the disk may be read-only."""

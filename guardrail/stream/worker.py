"""The worker: a faust app whose services are the relays, one for each pipeline."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import faust
from mode import Service, ServiceT

from guardrail.config.model import Config
from guardrail.monitoring.logs import get_logger, libraries_silenced
from guardrail.monitoring.metrics import Metrics
from guardrail.stream.cluster import Cluster, StartupError
from guardrail.stream.relay import Relay

# With the time to close the clients, this is inside the 30 s that Kubernetes allows by default.
_DRAIN_SECONDS = 20
_PROBE_INTERVAL_SECONDS = 5


class _RelayService(Service):
    def __init__(self, relays: list[Relay]) -> None:
        super().__init__()
        self.relays = relays
        self.running: list[asyncio.Task[None]] = []
        self.drained = True

    async def on_start(self) -> None:
        self.running = [asyncio.create_task(relay.run()) for relay in self.relays]

    async def on_stop(self) -> None:
        for relay in self.relays:
            relay.drain()
        if self.running:
            _, late = await asyncio.wait(self.running, timeout=_DRAIN_SECONDS)
            self.drained = not late
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)


class _App(faust.App):
    """Faust's own consumer, producer and web server stay off: the relays bring their clients."""

    def __init__(self, name: str, brokers: Iterable[str], services: list[ServiceT]) -> None:
        urls = [f"kafka://{address}" for address in brokers]
        super().__init__(name, broker=urls, web_enabled=False)
        self._hosted = services

    def on_init_dependencies(self) -> Iterable[ServiceT]:
        return self._hosted

    async def on_first_start(self) -> None:
        """With no tables there is no data directory to make, so the disk may be read-only."""


class Worker:
    def __init__(self, config: Config) -> None:
        if config.kafka is None or not config.pipelines:
            raise StartupError("there is nothing to run; add kafka and pipelines to the file")
        self.metrics = Metrics()
        self._cluster = Cluster(config, config.kafka)
        self._reachable = True
        self._stopping = False
        # Threads that all want the GIL slow each other down, so the pipelines share one. A model
        # runs outside the GIL, and slowly, so its pipeline gets a thread of its own.
        shared = ThreadPoolExecutor(1)
        relays = []
        for pipeline in config.pipelines:
            inspector = ThreadPoolExecutor(1) if config.policy(pipeline.policy).pii.ner else shared
            relays.append(Relay(pipeline, config, config.kafka, self.metrics, inspector))
        self._relays = _RelayService(relays)
        self._app = _App(config.kafka.group, config.kafka.bootstrap_servers, [self._relays])
        self._app.timer(_PROBE_INTERVAL_SECONDS)(self._probe_broker)

    @property
    def drained(self) -> bool:
        """False if it had to stop with a batch in hand, which will then be read again."""
        return self._relays.drained

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        log = get_logger()
        try:
            with libraries_silenced():
                await self._cluster.connect()
                await self._cluster.create_missing_topics()
            await self._app.start()
            try:
                yield
            finally:
                log.info("draining")
                self._stopping = True
                await self._app.stop()
                log.info("stopped", drained=self.drained)
        finally:
            await self._cluster.close()

    def unhealthy(self) -> list[str]:
        """Reasons to restart this process."""
        if self._stopping:
            return []
        relays = zip(self._relays.relays, self._relays.running, strict=False)
        return [f"pipeline {relay.name} has stopped" for relay, task in relays if task.done()]

    def unready(self) -> list[str]:
        """Reasons why records may not be flowing."""
        if self._stopping:
            return ["draining"]
        if not self._reachable:
            return ["the broker does not answer"]
        waiting = [relay.name for relay in self._relays.relays if not relay.joined]
        return [f"pipeline {name} has not joined its group" for name in waiting]

    async def _probe_broker(self) -> None:
        self._reachable = await self._cluster.is_reachable()

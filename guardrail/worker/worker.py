"""The worker: a faust app whose services are the relays, one for each pipeline, and the roles."""

import asyncio
import faulthandler
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Protocol

import faust
from mode import Service, ServiceT

from guardrail.config.model import ROLES, Config
from guardrail.jobs.consumer import Jobs
from guardrail.kafka.admin import Cluster
from guardrail.kafka.agents import AgentHost
from guardrail.kafka.errors import StartupError
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.pipeline.metrics import Metrics
from guardrail.relay.relay import Relay
from guardrail.relay.retention import RetentionCheck
from guardrail.relay.routing import Router
from guardrail.relay.watchdog import PERIODS, StallDetector
from guardrail.review.observer import Witness
from guardrail.telemetry.logs import get_logger, libraries_silenced
from guardrail.worker.features import Monitor

_LONGEST_TICK_SECONDS = 5
_TICKS_A_PERIOD = 4
_SHORTEST_FREEZE_SECONDS = 60


class _Runner(Protocol):
    async def run(self) -> None: ...

    def drain(self) -> None: ...


class _Runners(Service):
    def __init__(self, runners: Sequence[_Runner]) -> None:
        super().__init__()
        self._runners = runners
        self.running: dict[_Runner, asyncio.Task[None]] = {}

    async def on_start(self) -> None:
        self.running = {each: asyncio.create_task(each.run()) for each in self._runners}

    async def on_stop(self) -> None:
        for runner in self._runners:
            runner.drain()
        await asyncio.gather(*self.running.values(), return_exceptions=True)


class _App(faust.App):
    """Faust's own consumer, producer and web server stay off: the services bring theirs."""

    def __init__(self, name: str, brokers: Iterable[str], services: list[ServiceT]) -> None:
        urls = [f"kafka://{address}" for address in brokers]
        super().__init__(name, broker=urls, web_enabled=False)
        self._hosted = services

    def on_init_dependencies(self) -> Iterable[ServiceT]:
        return self._hosted

    async def on_first_start(self) -> None:
        """With no tables there is no data directory to make, so the disk may be read-only."""


class Worker:
    def __init__(self, config: Config, roles: Collection[str] = ROLES) -> None:
        if config.kafka is None or not (config.pipelines or {*roles} - {"relay"}):
            raise StartupError("there is nothing to run; add kafka and pipelines to the file")
        self.config = config
        self.metrics = Metrics()
        # Set when a pipeline has stalled beyond mending, and the process should end.
        self.gave_up = asyncio.Event()
        thread = ThreadPoolExecutor(1)
        self._side = BackgroundExecutor(config.kafka, self.metrics)
        pipelines = config.pipelines if "relay" in roles else ()
        self._expiry = RetentionCheck(config, pipelines, self.metrics.quality.expiring_writes)
        self.relays = [
            Relay(
                pipeline,
                config.kafka,
                Router(pipeline, config),
                self.metrics,
                thread,
                Witness(pipeline.name, config, self._side, self.metrics),
                self._expiry,
            )
            for pipeline in pipelines
        ]
        stall_seconds = config.watchdog.stall_seconds
        self._roles: list[AgentHost] = []
        self.monitor = Monitor(config, config.kafka, self.metrics) if "monitor" in roles else None
        if self.monitor:
            equip = self.monitor.equip
            self._roles.append(
                AgentHost("monitor", config.kafka, self.metrics, stall_seconds, equip)
            )
        if "jobs" in roles:
            equip = Jobs(config, self.metrics.jobs).equip
            self._roles.append(AgentHost("jobs", config.kafka, self.metrics, stall_seconds, equip))
        self._watches = {
            relay: StallDetector(relay.progress, stall_seconds) for relay in self.relays
        }
        self._tick_seconds = min(_LONGEST_TICK_SECONDS, stall_seconds / _TICKS_A_PERIOD)
        self._freeze_seconds = max(_SHORTEST_FREEZE_SECONDS, PERIODS * stall_seconds)
        self._cluster = Cluster(config, config.kafka, roles)
        self._reachable = True
        self._stopping = False
        self._service = _Runners([*self.relays, *self._roles])
        self._app = _App(config.kafka.group, config.kafka.bootstrap_servers, [self._service])
        self._app.timer(self._tick_seconds)(self._watch)

    @property
    def ended_well(self) -> bool:
        return not self.gave_up.is_set() and all(relay.drained for relay in self.relays)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        log = get_logger()
        try:
            with libraries_silenced():
                await self._cluster.connect()
                await self._cluster.create_missing_topics()
            async with self._side.running(), self._expiry.running():
                await self._app.start()
                try:
                    yield
                finally:
                    log.info("draining")
                    self._stopping = True
                    await self._app.stop()
                    log.info("stopped", drained=all(relay.drained for relay in self.relays))
        finally:
            faulthandler.cancel_dump_traceback_later()
            await self._cluster.close()

    def unhealthy(self) -> list[str]:
        """Reasons to restart this process."""
        if self._stopping and not self.gave_up.is_set():
            return []
        stopped = [each for each in self.relays if self._has_stopped(each)]
        stalled = [relay for relay, watch in self._watches.items() if watch.periods]
        return [
            *(f"pipeline {relay.pipeline.name} has stopped" for relay in stopped),
            *(f"pipeline {relay.pipeline.name} makes no progress" for relay in stalled),
            *(
                f"the {each.name} role has stopped"
                for each in self._roles
                if self._has_stopped(each)
            ),
        ]

    def unready(self) -> list[str]:
        """Reasons why records may not be flowing."""
        if self._stopping:
            return ["draining"]
        if not self._service.running:
            return ["starting"]
        if not self._reachable:
            return ["the broker does not answer"]
        reasons = []
        for relay in self.relays:
            if relay.pause_reason:
                reasons.append(f"pipeline {relay.pipeline.name} is paused: {relay.pause_reason}")
            elif not relay.progress.reading:
                reasons.append(f"pipeline {relay.pipeline.name} has not joined its group")
        idle = [role.name for role in self._roles if not role.is_reading]
        return reasons + [f"the {name} role has not joined its group" for name in idle]

    def _has_stopped(self, runner: _Runner) -> bool:
        task = self._service.running.get(runner)
        return task is not None and task.done()

    async def _watch(self) -> None:
        # This timer is a C thread, so it ends the process even if Python is stuck for good.
        faulthandler.dump_traceback_later(self._freeze_seconds, exit=True)
        try:
            await self._look()
        except Exception as error:
            # It would stop the timer, and leave a worker that nothing watches.
            get_logger().error("the watchdog failed to look", exc_info=error)

    async def _look(self) -> None:
        ends = await self._cluster.source_ends()
        self._reachable = ends is not None
        # No restart mends an outage, so its time does not count.
        if ends is None or self._stopping:
            return
        for relay, watch in self._watches.items():
            self._watch_over(relay, watch, ends.get(relay.pipeline.source, {}))
        everything_stalls = all(watch.periods for watch in self._watches.values())
        for relay, watch in self._watches.items():
            if watch.is_hopeless(everything_stalls) or self._has_stopped(relay):
                get_logger(pipeline=relay.pipeline.name).error("no recovery; exiting")
                self.gave_up.set()

    def _watch_over(self, relay: Relay, watch: StallDetector, ends: dict[int, int]) -> None:
        name, progress, before = relay.pipeline.name, relay.progress, watch.periods
        if relay.pause_reason:
            watch.reset()
        else:
            watch.tick(ends, self._tick_seconds)
        self.metrics.stalled.labels(name).set(watch.periods > 0)
        # A relay that is not getting on can't say how far behind it is.
        if relay.pause_reason or watch.periods or progress.refused:
            for partition in progress.committed.keys() & ends.keys():
                lag = ends[partition] - progress.committed[partition]
                self.metrics.show_lag(name, partition, lag)
        if watch.periods > before:
            # New clients would be refused too, and would repeat the rest of the batch.
            restarts = not (progress.refused and progress.reading and not progress.writing)
            get_logger(pipeline=name).error(
                "no progress" + "; replacing the Kafka clients" * restarts,
                seconds=watch.periods * self.config.watchdog.stall_seconds,
            )
            if restarts:
                relay.restart()

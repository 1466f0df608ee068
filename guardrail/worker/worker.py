"""A worker runs a relay for each pipeline, and the agents of its roles."""

import asyncio
import faulthandler
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from functools import partial

from guardrail.config.model import ROLES, Config
from guardrail.kafka.admin import KafkaAdmin
from guardrail.kafka.broker import KafkaBroker
from guardrail.kafka.errors import StartupError
from guardrail.kafka.host import Host, Runner
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.pipeline.executor import Executor
from guardrail.relay.batching import LOOP_RECORD_BYTES
from guardrail.relay.relay import Relay
from guardrail.relay.retention import RetentionCheck
from guardrail.relay.watchdog import PERIODS, StallDetector
from guardrail.telemetry.logs import get_logger
from guardrail.worker.features import Roles, observers_of
from guardrail.worker.metrics import new_registry
from guardrail.worker.topics import create_topics

_LONGEST_TICK_SECONDS = 5
_TICKS_A_PERIOD = 4
_SHORTEST_FREEZE_SECONDS = 60


class Worker:
    """It says whether it is healthy and ready, and sets `gave_up` if the process should end."""

    def __init__(self, config: Config, roles: Collection[str] = ROLES) -> None:
        if (kafka := config.kafka) is None or not (config.pipelines or {*roles} - {"relay"}):
            raise StartupError("there is nothing to run; add kafka and pipelines to the file")
        self.config, self._role_names = config, roles
        self.registry = registry = new_registry()
        self.gave_up = asyncio.Event()
        self._background = BackgroundExecutor(kafka, registry)
        pipelines = config.pipelines if "relay" in roles else ()
        self._retention = RetentionCheck(config, pipelines, KafkaAdmin(kafka), registry)
        executor, connect = Executor(LOOP_RECORD_BYTES), partial(KafkaBroker, kafka)
        self.relays: list[Relay] = []
        for each in pipelines:
            observers = observers_of(each.name, config, self._background, registry)
            observers.append(self._retention)
            self.relays.append(Relay(each, config, connect, registry, executor, observers))
        self.roles = Roles(config, roles, registry)
        stall_seconds = config.watchdog.stall_seconds
        self._watches = {
            relay: StallDetector(relay.context.progress, stall_seconds) for relay in self.relays
        }
        self._tick_seconds = min(_LONGEST_TICK_SECONDS, stall_seconds / _TICKS_A_PERIOD)
        self._freeze_seconds = max(_SHORTEST_FREEZE_SECONDS, PERIODS * stall_seconds)
        self._admin = KafkaAdmin(kafka)
        self._reachable = True
        self._stopping = False
        self._app = Host(kafka, [*self.relays, *self.roles.hosts])
        self._app.timer(self._tick_seconds)(self._watch)

    @property
    def ended_well(self) -> bool:
        return not self.gave_up.is_set() and all(relay.drained for relay in self.relays)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        log = get_logger()
        try:
            await create_topics(self._admin, self.config, self._role_names)
            async with self._background.running(), self._retention.running():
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
            await self._admin.close()

    def unhealthy(self) -> list[str]:
        """Reasons to restart this process."""
        if self._stopping and not self.gave_up.is_set():
            return []
        stopped = [each for each in self.relays if self._has_stopped(each)]
        stalled = [relay for relay, watch in self._watches.items() if watch.periods]
        return [
            *(f"pipeline {relay.settings.name} has stopped" for relay in stopped),
            *(f"pipeline {relay.settings.name} makes no progress" for relay in stalled),
            *(
                f"the {each.name} role has stopped"
                for each in self.roles.hosts
                if self._has_stopped(each)
            ),
        ]

    def unready(self) -> list[str]:
        """Reasons why records may not be flowing."""
        if self._stopping:
            return ["draining"]
        if not self._app.runners.tasks:
            return ["starting"]
        if not self._reachable:
            return ["the broker does not answer"]
        reasons = []
        for relay in self.relays:
            if relay.pause_reason:
                reasons.append(f"pipeline {relay.settings.name} is paused: {relay.pause_reason}")
            elif not relay.context.progress.reading:
                reasons.append(f"pipeline {relay.settings.name} has not joined its group")
        idle = [role.name for role in self.roles.hosts if not role.is_reading]
        return reasons + [f"the {name} role has not joined its group" for name in idle]

    def _has_stopped(self, runner: Runner) -> bool:
        task = self._app.runners.tasks.get(runner)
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
        ends = await self._admin.end_offsets({each.settings.source for each in self.relays})
        self._reachable = ends is not None
        # No restart mends an outage, so its time does not count.
        if ends is None or self._stopping:
            return
        for relay, watch in self._watches.items():
            self._watch_over(relay, watch, ends.get(relay.settings.source, {}))
        everything_stalls = all(watch.periods for watch in self._watches.values())
        for relay, watch in self._watches.items():
            if watch.is_hopeless(everything_stalls) or self._has_stopped(relay):
                get_logger(pipeline=relay.settings.name).error("no recovery; exiting")
                self.gave_up.set()

    def _watch_over(self, relay: Relay, watch: StallDetector, ends: dict[int, int]) -> None:
        name, progress, before = relay.settings.name, relay.context.progress, watch.periods
        if relay.pause_reason:
            watch.reset()
        else:
            watch.tick(ends, self._tick_seconds)
        relay.context.metrics.stalled.labels(name).set(watch.periods > 0)
        # A relay that is not getting on can't say how far behind it is.
        if relay.pause_reason or watch.periods or progress.refused:
            for partition in progress.committed.keys() & ends.keys():
                lag = ends[partition] - progress.committed[partition]
                relay.context.metrics.lag.labels(name, partition).set(max(lag, 0))
        if watch.periods > before:
            # New clients would be refused too, and would repeat the rest of the batch.
            restarts = not (progress.refused and progress.reading and not progress.writing)
            get_logger(pipeline=name).error(
                "no progress" + "; replacing the Kafka clients" * restarts,
                seconds=watch.periods * self.config.watchdog.stall_seconds,
            )
            if restarts:
                relay.restart()

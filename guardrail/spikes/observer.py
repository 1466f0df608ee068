"""This observer counts each pipeline's records and injections, and reports them every second."""

from collections.abc import Sequence

from guardrail.config.model import Config
from guardrail.kafka.records import now
from guardrail.pipeline import Observer, Outcome, Pipeline
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.spikes.counter import InjectionCounter
from guardrail.spikes.metrics import SpikeMetrics
from guardrail.telemetry.registry import Registry

# Keeps a report well under a broker's usual limit.
_MOST_ENTRIES = 3000


class SpikeObserver(Observer):
    """It leaves out records that are too old to say anything about the present."""

    def __init__(
        self, name: str, config: Config, background: BackgroundExecutor, registry: Registry
    ) -> None:
        self._config, self._producer = config, background.producer
        self._backlog = SpikeMetrics(registry).backlog.labels(name)
        self._counter = InjectionCounter(name)
        background.timers.append(self._report)

    def settled(self, outcomes: Sequence[Outcome], pipeline: Pipeline) -> None:
        if not pipeline.policy.injection.enabled:
            return
        oldest = now() - self._config.monitor.spikes.max_delay_seconds * 1000
        # A record with no timestamp has -1.
        fresh = [each for each in outcomes if not 0 <= each.envelope.origin.timestamp < oldest]
        self._backlog.inc(len(outcomes) - len(fresh))
        if fresh:
            self._counter.add(fresh, pipeline.policy.injection)
        if self._counter.entries > _MOST_ENTRIES:
            self._report()

    def _report(self) -> None:
        if counts := self._counter.close(now()):
            # The key lets one agent see all of a pipeline's counts.
            message = counts.as_message(self._config.topics.audit, counts.pipeline)
            self._producer.put("audit", message)

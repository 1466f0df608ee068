"""These are the parts that each feature adds to a relay, and to the roles."""

from collections.abc import Callable, Collection
from functools import partial

from guardrail.config.model import Config
from guardrail.jobs.consumer import JobConsumer
from guardrail.jobs.observer import ClaimSampler
from guardrail.kafka.agents import AgentHost, AgentSession
from guardrail.leakage.consumer import AuditConsumer
from guardrail.leakage.observer import LeakageObserver
from guardrail.pipeline import Observer
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.review.consumer import ReviewMonitor
from guardrail.review.observer import ReviewSampler
from guardrail.spikes.consumer import SpikeConsumer
from guardrail.spikes.observer import SpikeObserver
from guardrail.telemetry.registry import Registry


def observers_of(
    name: str, config: Config, background: BackgroundExecutor, registry: Registry
) -> list[Observer]:
    """Return the observers of the pipeline of this name, which may be one of the API's."""
    observers: list[Observer] = [
        LeakageObserver(name, config, background, registry),
        SpikeObserver(name, config, background, registry),
        ReviewSampler(config, background, registry),
    ]
    if any(each.name == name and each.claims for each in config.pipelines):
        observers.append(ClaimSampler(name, config, background, registry))
    return observers


class Roles:
    """It holds a host for each of the roles `monitor` and `jobs` that is asked for."""

    def __init__(self, config: Config, names: Collection[str], registry: Registry) -> None:
        assert config.kafka
        features: dict[str, list[Callable[[AgentSession], object]]] = {}
        self._reviews = ReviewMonitor(config, registry) if "monitor" in names else None
        if self._reviews:
            for each in config.pipelines:
                registry.add_pipeline(each.name, runs_here=False)
            features["monitor"] = [
                partial(SpikeConsumer, config, registry),
                self._reviews.register_agents,
                AuditConsumer(config, registry).register_agents,
            ]
        if "jobs" in names:
            features["jobs"] = [partial(JobConsumer, config, registry)]
        seconds = config.watchdog.stall_seconds
        self.hosts = [
            AgentHost(it, config.kafka, registry, seconds, features[it]) for it in features
        ]

    def use(self, config: Config) -> None:
        """Take a reloaded configuration's policies."""
        if self._reviews:
            self._reviews.releases.use(config)

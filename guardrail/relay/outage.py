"""Pause a pipeline while the user's scorer is down, since that is no record's fault."""

import asyncio

from guardrail.kafka.retrying import Backoff
from guardrail.pipeline import TryAgainLaterError
from guardrail.relay.metrics import RelayMetrics
from guardrail.telemetry.logs import get_logger, log_failure


class ScorerOutage:
    """It follows whether a pipeline's scorer answers, and spaces out the tries if not."""

    def __init__(self, pipeline: str, metrics: RelayMetrics) -> None:
        self.is_on = False
        self._pipeline = pipeline
        self._gauge = metrics.scorer_unavailable.labels(pipeline)
        self._backoff = Backoff()

    def begin(self, error: TryAgainLaterError) -> None:
        log_failure(error.decision, pipeline=self._pipeline)
        self.is_on = True
        self._gauge.set(1)

    def recover(self) -> None:
        if self.is_on:
            get_logger(pipeline=self._pipeline).info("the scorer answers again")
            self.end()

    def end(self) -> None:
        self.is_on = False
        self._gauge.set(0)

    async def wait(self) -> None:
        """Wait until it is time for the next try."""
        if self.is_on:
            await asyncio.sleep(self._backoff.next())

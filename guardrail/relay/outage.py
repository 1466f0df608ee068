"""Pause a pipeline while the user's scorer is down, since that is no record's fault."""

import asyncio
from collections.abc import Iterable

from guardrail.kafka.records import Inspected
from guardrail.kafka.retrying import Backoff
from guardrail.payloads.causes import SCORER_UNAVAILABLE
from guardrail.pipeline.metrics import Metrics
from guardrail.telemetry.logs import get_logger, log_failure


class ScorerOutage:
    """Follows whether one pipeline's scorer answers, and spaces out the tries while it does not."""

    def __init__(self, pipeline: str, metrics: Metrics) -> None:
        self.is_on = False
        self._pipeline = pipeline
        self._gauge = metrics.scorer_unavailable.labels(pipeline)
        self._backoff = Backoff()

    def spoils(self, records: Iterable[Inspected]) -> bool:
        """Tell whether the scorer was down for any of `records`, which must then be read again."""
        for record in records:
            if record.decision.cause == SCORER_UNAVAILABLE:
                log_failure(record.decision, pipeline=self._pipeline)
                self.is_on = True
                self._gauge.set(1)
                return True
        if self.is_on:
            get_logger(pipeline=self._pipeline).info("the scorer answers again")
            self.end()
        return False

    def end(self) -> None:
        self.is_on = False
        self._gauge.set(0)

    async def wait(self) -> None:
        """Wait until it is time for the next try."""
        if self.is_on:
            await asyncio.sleep(self._backoff.next())

"""This observer plants canaries in a few records, and picks a few others for the auditor."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from guardrail.config.model import Config
from guardrail.engine.engine import Engine
from guardrail.engine.reading import Payload
from guardrail.kafka.records import ProduceResult
from guardrail.leakage.formats import AuditRequest
from guardrail.leakage.metrics import LeakageMetrics
from guardrail.pipeline import Observer, Outcome, Pipeline
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.pipeline.sampling import Budget, Sampler
from guardrail.telemetry.registry import Registry

if TYPE_CHECKING:
    from guardrail.leakage.canaries import Canaries

_CANARIES_A_MINUTE = 6
_AUDITS_A_MINUTE = 30
# The auditor takes about a second for this.
_AUDITED_BYTES_A_MINUTE = 1_000_000


class LeakageObserver(Observer):
    """A canary goes into a copy of a record, and so never reaches a topic."""

    def __init__(
        self, name: str, config: Config, background: BackgroundExecutor, registry: Registry
    ) -> None:
        self._name, self._topic, self._background = name, config.topics.audit, background
        self._sink = next((each.sink for each in config.pipelines if each.name == name), None)
        self._settings = settings = config.monitor.leakage
        self._counter = LeakageMetrics(registry).canaries
        self._for_canaries = Sampler(settings.canary_rate, _CANARIES_A_MINUTE, 60)
        self._for_audit = Sampler(settings.audit_rate, _AUDITS_A_MINUTE, 60)
        self._budget = None if settings.audit_rate else Budget(_AUDITED_BYTES_A_MINUTE)

    def settled(self, outcomes: Sequence[Outcome], pipeline: Pipeline) -> None:
        for index in self._for_canaries.draw(len(outcomes))[0]:
            if (each := outcomes[index]).decision.action != "unreadable" and each.payload:
                trial = partial(self._trial, each.payload, pipeline.engine)
                self._background.submit(len(each.payload), trial, self._count)

    def published(self, results: Sequence[ProduceResult], pipeline: str) -> None:
        for (topic, partition), offset, messages in results:
            drawn = self._for_audit.draw(len(messages))[0] if topic == self._sink else []
            if budget := self._budget:
                drawn = [at for at in drawn if budget.spend(len(messages[at].value or b""))]
            if ids := {offset + at: messages[at].origin.envelope.id.decode() for at in drawn}:
                asked = AuditRequest(
                    pipeline=pipeline, topic=topic, partition=partition, records=ids
                )
                self._background.producer.put("audit", asked.as_message(self._topic, pipeline))

    def _trial(self, payload: Payload, engine: Engine) -> list[tuple[str, bool]]:
        return self._canaries.trial(payload, engine)

    def _count(self, results: list[tuple[str, bool]]) -> None:
        for pii_type, is_caught in results:
            self._counter.labels(self._name, pii_type, "caught" if is_caught else "leaked").inc()

    @cached_property
    def _canaries(self) -> "Canaries":
        from guardrail.leakage.canaries import Canaries

        return Canaries(self._settings.allowances(self._name))

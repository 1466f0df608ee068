"""Watch a pipeline's settled records for the monitor: count them, and draw a few at random.

This runs beside every batch, so it only counts and draws. The rest is done on the side.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from guardrail.config.model import Config
from guardrail.guard import Guard, review_copy
from guardrail.jobs.observer import claim_sampler
from guardrail.kafka.publisher import Message
from guardrail.kafka.records import Inspected, now, quarantine_value
from guardrail.kafka.writer import ProduceResult
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.pipeline.metrics import Metrics
from guardrail.pipeline.quarantine import stratum_of
from guardrail.pipeline.sampling import Budget, Sampler
from guardrail.review.estimates import Stratum
from guardrail.spikes.counter import InjectionCounter
from guardrail.spikes.reports import AuditRequest, Counts

if TYPE_CHECKING:
    from guardrail.leakage.canaries import Canaries

_SAMPLES_AN_HOUR = 20
_CANARIES_A_MINUTE = 6
_AUDITS_A_MINUTE = 30
# The auditor takes about a second for this.
_AUDITED_BYTES_A_MINUTE = 1_000_000
# Keeps a report well under a broker's usual limit.
_MOST_ENTRIES = 3000


class Witness:
    def __init__(
        self, pipeline: str, config: Config, side: BackgroundExecutor, metrics: Metrics
    ) -> None:
        self._pipeline = pipeline
        self._config = config
        self._side = side
        self._metrics = metrics.quality
        review, leakage = config.monitor.review, config.monitor.leakage
        self._samplers: dict[Stratum, Sampler] = {
            "pass": Sampler(review.pass_rate, _SAMPLES_AN_HOUR, 3600),
            "flag": Sampler(review.flag_rate, _SAMPLES_AN_HOUR, 3600),
            "block": Sampler(review.block_rate, _SAMPLES_AN_HOUR, 3600),
        }
        self._for_canaries = Sampler(leakage.canary_rate, _CANARIES_A_MINUTE, 60)
        self._for_audit = Sampler(leakage.audit_rate, _AUDITS_A_MINUTE, 60)
        self._for_claims = claim_sampler(pipeline, config, side, metrics.jobs)
        self._audit_budget = None if leakage.audit_rate else Budget(_AUDITED_BYTES_A_MINUTE)
        # Since the last draw, which carries these counts to the estimates.
        self._seen: Counter[Stratum] = Counter()
        self._tally = InjectionCounter(pipeline)
        side.timers.append(self.report)

    def settled(self, records: Sequence[Inspected], guard: Guard) -> None:
        """`records` are from one partition, and `guard` has decided on them."""
        for index in self._for_canaries.draw(len(records))[0]:
            self._plant_canaries(records[index], guard)
        if self._for_claims:
            self._for_claims.settled(records, guard)
        if not guard.policy.injection.enabled:
            return
        strata: dict[Stratum | None, list[Inspected]] = {"flag": [], "block": [], None: []}
        notable = [each for each in records if each.decision.action != "pass"]
        for record in notable:
            strata[stratum_of(record.decision.action, record.decision.cause)].append(record)
        self._count(records, [*strata["flag"], *strata["block"]], guard)
        self._seen["pass"] += (passed := len(records) - len(notable))
        drawn, rate = self._samplers["pass"].draw(passed)
        passes = [each for each in records if each.decision.action == "pass"] if drawn else []
        samples = [(passes[index], "pass", rate) for index in drawn]
        for stratum in ("flag", "block"):
            self._seen[stratum] += len(strata[stratum])
            drawn, rate = self._samplers[stratum].draw(len(strata[stratum]))
            samples += [(strata[stratum][index], stratum, rate) for index in drawn]
        for sample in samples:
            self._queue_for_review(*sample, guard)

    def published(self, landings: Iterable[ProduceResult]) -> None:
        """`landings` are in the pipeline's sink, for good."""
        for (topic, partition), offset, writes in landings:
            drawn = self._for_audit.draw(len(writes))[0]
            if drawn and (budget := self._audit_budget):
                drawn = [index for index in drawn if budget.spend(len(writes[index].value or b""))]
            if drawn:
                ids = {offset + index: writes[index].origin.id.decode() for index in drawn}
                self._tell(
                    AuditRequest(
                        pipeline=self._pipeline, topic=topic, partition=partition, records=ids
                    )
                )

    def report(self) -> None:
        if counts := self._tally.close(now()):
            self._tell(counts)

    def _tell(self, report: Counts | AuditRequest) -> None:
        self._side.outbox.put("audit", report_message(self._config, report))

    def _count(
        self, records: Sequence[Inspected], injections: list[Inspected], guard: Guard
    ) -> None:
        oldest = now() - self._config.monitor.spikes.max_delay_seconds * 1000
        # A record with no timestamp has -1.
        if stale := [each for each in records if 0 <= each.source.timestamp < oldest]:
            self._metrics.backlog.labels(self._pipeline).inc(len(stale))
            records = [each for each in records if not 0 <= each.source.timestamp < oldest]
            injections = [each for each in injections if not 0 <= each.source.timestamp < oldest]
        if records:
            self._tally.add(records, injections, guard.policy.injection)
        if self._tally.entries > _MOST_ENTRIES:
            self.report()

    def _queue_for_review(self, record: Inspected, stratum: str, rate: float, guard: Guard) -> None:
        draw = {"rate": rate, "seen": dict(+self._seen)}

        def as_sample() -> Message:
            decision = record.decision
            copy = decision.review_copy or review_copy(guard, record.payload)
            whole = replace(record, decision=replace(decision, review_copy=copy))
            value = quarantine_value(self._pipeline, whole, draw=draw)
            return Message(self._config.topics.samples, record.id, value)

        def send(message: Message) -> None:
            self._side.outbox.put("samples", message)
            self._metrics.samples.labels(self._pipeline, stratum).inc()

        if self._side.submit(len(record.payload), as_sample, send):
            self._seen.clear()
        else:
            self._metrics.dropped.labels("samples").inc()

    def _plant_canaries(self, record: Inspected, guard: Guard) -> None:
        def count(outcomes: list[tuple[str, bool]]) -> None:
            for pii_type, is_caught in outcomes:
                outcome = "caught" if is_caught else "leaked"
                self._metrics.canaries.labels(self._pipeline, pii_type, outcome).inc()

        if record.decision.action != "unreadable" and (payload := record.payload):
            self._side.submit(len(payload), lambda: self._canaries.trial(payload, guard), count)

    @cached_property
    def _canaries(self) -> "Canaries":
        from guardrail.leakage.canaries import Canaries

        return Canaries(self._config.monitor.leakage.allowances(self._pipeline))


def report_message(config: Config, report: Counts | AuditRequest) -> Message:
    """Keyed by the pipeline, so that one agent sees all of its counts."""
    return Message(config.topics.audit, report.pipeline.encode(), report.model_dump_json().encode())

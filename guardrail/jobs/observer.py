"""Send a few of a pipeline's masked responses to the job lane, to have their claims checked."""

from collections.abc import Sequence
from functools import partial

from guardrail.config.jobs import ClaimSampling
from guardrail.config.model import Config
from guardrail.guard import Guard, review_copy
from guardrail.jobs.exchanges import ExchangeReader
from guardrail.jobs.formats import ClaimsJob, JobEvidence
from guardrail.jobs.metrics import JobMetrics
from guardrail.kafka.publisher import Message
from guardrail.kafka.records import Inspected, now
from guardrail.payloads.document import parse
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.pipeline.sampling import Sampler

_RECORDS_IN_TEN_MINUTES = 10
# Samples that the lane can't keep up with must not delay people's jobs for ever.
_USEFUL_MILLISECONDS = 600_000
_MOST_PASSAGES = 1000
_OUTCOMES = ("sent", "no_response", "no_evidence", "dropped")


class ClaimSampler:
    def __init__(
        self,
        pipeline: str,
        settings: ClaimSampling,
        topic: str,
        side: BackgroundExecutor,
        metrics: JobMetrics,
    ) -> None:
        self._pipeline = pipeline
        self._pack = settings.pack
        self._topic = topic
        self._side = side
        self._sampler = Sampler(settings.rate, _RECORDS_IN_TEN_MINUTES, 600)
        self._reader = ExchangeReader(settings)
        self._counters = {each: metrics.samples.labels(pipeline, each) for each in _OUTCOMES}

    def settled(self, records: Sequence[Inspected], guard: Guard) -> None:
        """Beside a batch this only draws. The rest is done on the side."""
        for index in self._sampler.draw(len(records))[0]:
            record = records[index]
            if record.decision.action in ("pass", "flag") and (size := len(record.payload)):
                self._submit(size, record, guard)

    def _submit(self, size: int, record: Inspected, guard: Guard) -> None:
        if not self._side.submit(size, partial(self._as_job, record, guard), self._send):
            self._counters["dropped"].inc()

    def _as_job(self, record: Inspected, guard: Guard) -> Message | str:
        """The job, or why there is none."""
        # Unlike the sink's copy, this one is masked also where the policy only counts or skips.
        copy = record.decision.review_copy or review_copy(guard, record.payload)
        document = parse(copy.text, role="user", max_depth=guard.policy.limits.depth)
        response, passages = self._reader.read(document)
        if not response:
            return "no_response"
        if not (passages or self._pack):
            return "no_evidence"
        if len(passages) > _MOST_PASSAGES:
            passages[_MOST_PASSAGES:] = ["\n\n".join(passages[_MOST_PASSAGES:])]
        job = ClaimsJob(
            id=record.id.decode(),
            expires_at=now() + _USEFUL_MILLISECONDS,
            text=_encodable(response),
            evidence=() if self._pack else tuple(JobEvidence(text=_encodable(p)) for p in passages),
            pack=self._pack,
            pipeline=self._pipeline,
        )
        return Message(self._topic, record.id, job.encoded())

    def _send(self, job: Message | str) -> None:
        if isinstance(job, Message):
            self._side.outbox.put("jobs", job)
        self._counters[job if isinstance(job, str) else "sent"].inc()


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def claim_sampler(
    pipeline: str, config: Config, side: BackgroundExecutor, metrics: JobMetrics
) -> ClaimSampler | None:
    settings = next((each.claims for each in config.pipelines if each.name == pipeline), None)
    if settings is None:
        return None
    return ClaimSampler(pipeline, settings, config.topics.jobs, side, metrics)

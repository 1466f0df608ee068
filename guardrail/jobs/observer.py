"""Send a few of a pipeline's masked responses to the jobs topic, to have their claims checked."""

from collections.abc import Sequence
from functools import partial

from guardrail.config.model import Config
from guardrail.jobs.exchanges import ExchangeReader
from guardrail.jobs.formats import ClaimsJob, JobEvidence
from guardrail.jobs.metrics import JobMetrics
from guardrail.kafka.records import Message, now
from guardrail.payloads.document import parse
from guardrail.pipeline import Observer, Outcome, Pipeline
from guardrail.pipeline.background import BackgroundExecutor
from guardrail.pipeline.sampling import Sampler
from guardrail.telemetry.registry import Registry

_RECORDS_IN_TEN_MINUTES = 10
# Samples that the workers can't keep up with must not delay people's jobs for ever.
_USEFUL_MILLISECONDS = 600_000
_MOST_PASSAGES = 1000
_OUTCOMES = ("sent", "no_response", "no_evidence", "dropped")


class ClaimSampler(Observer):
    """It sends a few delivered responses as jobs, each with the context that came with it."""

    def __init__(
        self, name: str, config: Config, background: BackgroundExecutor, registry: Registry
    ) -> None:
        settings = next(each.claims for each in config.pipelines if each.name == name)
        assert settings
        self._pack, self._topic, self._background = settings.pack, config.topics.jobs, background
        self._sampler = Sampler(settings.rate, _RECORDS_IN_TEN_MINUTES, 600)
        self._reader = ExchangeReader(settings)
        samples = JobMetrics(registry).samples
        self._counters = {each: samples.labels(name, each) for each in _OUTCOMES}

    def settled(self, outcomes: Sequence[Outcome], pipeline: Pipeline) -> None:
        for index in self._sampler.draw(len(outcomes))[0]:
            if not (each := outcomes[index]).is_withheld and each.payload:
                work = partial(self._as_job, each.without_output(spans=()), pipeline)
                if not self._background.submit(len(each.payload), work, self._send):
                    self._counters["dropped"].inc()

    def _as_job(self, record: Outcome, pipeline: Pipeline) -> Message | str:
        """Return the job, or why there is none."""
        # Unlike the sink's copy, this one is masked also where the policy only counts or skips.
        copy = record.decision.review_copy or pipeline.engine.review_copy(record.payload)
        document = parse(copy.text, role="user", max_depth=pipeline.policy.limits.depth)
        response, passages = self._reader.read(document)
        if not response:
            return "no_response"
        if not (passages or self._pack):
            return "no_evidence"
        if len(passages) > _MOST_PASSAGES:
            passages[_MOST_PASSAGES:] = ["\n\n".join(passages[_MOST_PASSAGES:])]
        job = ClaimsJob(
            id=record.envelope.id.decode(),
            expires_at=now() + _USEFUL_MILLISECONDS,
            text=_encodable(response),
            evidence=() if self._pack else tuple(JobEvidence(text=_encodable(p)) for p in passages),
            pack=self._pack,
            pipeline=pipeline.name,
        )
        return Message(self._topic, record.envelope.id, job.encoded())

    def _send(self, job: Message | str) -> None:
        if isinstance(job, Message):
            self._background.producer.put("jobs", job)
        self._counters[job if isinstance(job, str) else "sent"].inc()


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair."""
    return text.encode(errors="replace").decode()

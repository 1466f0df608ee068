"""The sender's side of the job lane: submit a job, and find its result."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any

from pydantic import ValidationError

from guardrail.config.model import Config, KafkaSettings, TopicSettings
from guardrail.jobs.formats import Job, Result
from guardrail.kafka.errors import RecordError, StartupError, TopicError
from guardrail.kafka.internals.fetching import admit_records_of
from guardrail.kafka.publisher import publishing
from guardrail.kafka.reader import KafkaError, fetch, groupless, partitions_of
from guardrail.kafka.records import Message, TopicPartition

_ANSWER_SECONDS = 30

Positions = dict[TopicPartition, int]


class JobClient:
    """It submits jobs and finds their results, without joining a group."""

    def __init__(self, consumer: Any, kafka: KafkaSettings, topics: TopicSettings) -> None:
        self._consumer = consumer
        self._kafka = kafka
        self._topics = topics

    async def submit(self, job: Job) -> None:
        await self._partitions(topic := self._topics.jobs)
        try:
            async with asyncio.timeout(_ANSWER_SECONDS), publishing(self._kafka) as publisher:
                await publisher.write([Message(topic, job.id.encode(), job.encoded())])
        except RecordError as error:
            hint = "send large documents by reference"
            raise StartupError(f"{topic} refused the job ({error.reason}); {hint}") from None
        except TopicError as error:
            raise StartupError(f"{topic} takes no writes ({error.reason})") from None
        except TimeoutError:
            raise StartupError("the broker did not confirm the job; submit it again") from None

    async def ends(self) -> Positions:
        """Results that are written from now on lie at or after these."""
        places = await self._partitions(self._topics.results)
        return dict(await self._consumer.end_offsets(places))

    async def stored(self, job_id: str, ends: Positions) -> Result | None:
        """The result of the last submission under this id."""
        positions = dict(await self._consumer.beginning_offsets(list(ends)))
        self._seek(positions)
        best, reached, deadline = None, -1, 0.0
        while any(positions[place] < end for place, end in ends.items()):
            if reached < (reached := sum(positions.values())):
                deadline = time.monotonic() + _ANSWER_SECONDS
            elif time.monotonic() > deadline:
                raise StartupError("the broker stopped sending results")
            for result in await self._next(job_id, positions):
                # A repeat may fail only because the first run's source was cleared away.
                if not (best and best.job == result.job and best.outcome == "done"):
                    best = result
        return best

    async def awaited(self, job_id: str, ends: Positions) -> Result:
        positions = dict(ends)
        self._seek(positions)
        while not (results := await self._next(job_id, positions)):
            pass
        return results[0]

    def _seek(self, positions: Positions) -> None:
        self._consumer.assign(list(positions))
        for place, offset in positions.items():
            self._consumer.seek(place, offset)

    async def _next(self, job_id: str, positions: Positions) -> list[Result]:
        results = []
        for records in (await fetch(self._consumer)).values():
            for record in records:
                if record.key == job_id.encode():
                    with contextlib.suppress(ValidationError):
                        results.append(Result.model_validate_json(record.value or b""))
        for place in positions:
            positions[place] = await self._consumer.position(place)
        return results

    async def _partitions(self, topic: str) -> list[TopicPartition]:
        if places := await partitions_of(self._consumer, [topic]):
            return places
        raise StartupError(
            f"the topic {topic} is missing, or hidden from this user;"
            " a worker with the jobs role creates it"
        )


@contextlib.asynccontextmanager
async def job_client(config: Config) -> AsyncIterator[JobClient]:
    """Every failure is a `StartupError`."""
    if config.kafka is None:
        raise StartupError("jobs need a broker; add kafka.bootstrap_servers to the file")
    admit_records_of(config.jobs.record_bytes, config.topics.results)
    try:
        async with groupless(config.kafka) as consumer:
            yield JobClient(consumer, config.kafka, config.topics)
    except (KafkaError, OSError) as error:
        raise StartupError(f"the broker refused, or went away ({type(error).__name__})") from None

"""Count how often a job has been started, where the count outlives the worker.

A job that takes its whole worker down would otherwise come back for ever. The count is the note
that Kafka keeps beside a group's committed offset, which stays at the job until it has a result.
"""

import re
from typing import Any

from aiokafka import TopicPartition
from aiokafka.structs import OffsetAndMetadata
from faust.types import TP

from guardrail.kafka.agents import AgentSession
from guardrail.kafka.records import Record

_NOTE = re.compile(r"v1 attempts=(\d{1,9})")


class Attempts:
    def __init__(self, session: AgentSession) -> None:
        self._app: Any = session._app

    async def so_far(self, job: Record) -> int:
        place = TopicPartition(job.topic, job.partition)
        stored = (await self._app.client._coordinator.fetch_committed_offsets([place])).get(place)
        note = stored and stored.offset == job.offset and _NOTE.fullmatch(stored.metadata or "")
        return int(note[1]) if note else 0

    async def note(self, job: Record, count: int) -> None:
        # This also commits the jobs before. If faust did so afterwards, it would wipe the note.
        self._app.finished.pop(TP(job.topic, job.partition), None)
        await self._app.consumer.maybe_wait_for_commit_to_finish()
        note = OffsetAndMetadata(job.offset, f"v1 attempts={count}")
        await self._app.client.commit({TopicPartition(job.topic, job.partition): note})

"""An aiokafka producer that outlives a refused batch, and can always be closed."""

import asyncio
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch

from guardrail.kafka.connection import Connection
from guardrail.kafka.errors import TopicError
from guardrail.kafka.records import Header
from guardrail.kafka.tasks import TaskTracker

# Under the broker's default limit of about 1 MiB a batch.
BATCH_BYTES = 900_000
_RETRY_SECONDS = 0.5
_CHECK_SECONDS = 1
_SEQUENCE_NUMBERS = 2**31


class InvalidRecordError(errors.BrokerResponseError):  # type: ignore[misc]
    """Such as a null key on a compacted topic. aiokafka would take it for a broker's crash."""

    errno = 87
    message = "INVALID_RECORD"


errors.kafka_errors.setdefault(InvalidRecordError.errno, InvalidRecordError)

TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
BAD_RECORD = (
    *TOO_LARGE,
    InvalidRecordError,
    errors.InvalidTimestampError,
    errors.CorruptRecordException,
)
_BAD_TOPIC = (errors.TopicAuthorizationFailedError, errors.InvalidTopicError)


class _Record(Protocol):
    @property
    def timestamp(self) -> int | None: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Sequence[Header]: ...


_R = TypeVar("_R", bound=_Record)


class ProduceResult(NamedTuple, Generic[_R]):
    """Writes that the broker took, and the offset of the first."""

    place: TopicPartition
    offset: int
    writes: list[_R]


class RecordBatch(BatchBuilder):  # type: ignore[misc]
    """As many of `writes` as fit in `limit` bytes, and at least one."""

    def __init__(self, writes: Sequence[_Record], limit: int, codec: str, in_transaction: bool):
        number = getattr(DefaultRecordBatch, f"CODEC_{codec.upper()}")
        super().__init__(limit, number, is_transactional=in_transaction)
        self.attempts = 0
        # Of its first record, once the broker has said.
        self.offset = -1
        append, count = self._builder.append, 0
        for write in writes:
            if append(count, write.timestamp, write.key, write.value, write.headers or []) is None:
                break
            count += 1
        self._relative_offset = count
        self.plain_bytes: int = self.size()

    def _build(self) -> Any:
        self.attempts += 1
        return super()._build()


class Producer:
    def __init__(self, connection: Connection, transactional_id: str | None = None) -> None:
        self.is_transactional = transactional_id is not None
        self._scope = TaskTracker()
        self._producer = AIOKafkaProducer(
            **connection, enable_idempotence=True, transactional_id=transactional_id
        )
        self._client = self._producer.client
        self._sequences = self._producer._txn_manager._sequence_numbers

    async def start(self) -> None:
        """With a transactional id, this fences its last user and ends that one's transaction."""
        with self._scope.entered():
            await self._producer.start()

    async def close(self) -> None:
        """Whatever is not confirmed yet is given up."""
        self._producer._closed = True
        await self._scope.close(self._client)
        # Its error has been reported by now, and unread it would be logged again.
        if (ending := self._producer._txn_manager.wait_for_transaction_end()) and ending.done():
            ending.exception()

    async def partition_count(self, topic: str) -> int | Exception:
        """Or why the topic can't be written to."""
        cluster = self._client.cluster
        self._client.add_topic(topic)
        # The first update may be one that was asked for before the topic was added.
        for _ in range(2):
            while not cluster.partitions_for_topic(topic):
                if await self._client.force_metadata_update():
                    break
                await asyncio.sleep(_RETRY_SECONDS)
        if partitions := cluster.partitions_for_topic(topic):
            return len(partitions)
        denied = topic in cluster.unauthorized_topics
        error = (
            errors.TopicAuthorizationFailedError if denied else errors.UnknownTopicOrPartitionError
        )
        return error(topic)  # type: ignore[no-any-return]

    async def send(self, batches: dict[TopicPartition, RecordBatch]) -> list[BaseException | None]:
        """For each batch, None or why the broker refused it. Outages are waited out.

        Raises if it is unknown whether a batch was written, or this producer is of no more use.
        """
        outcomes = []
        for place, batch in batches.items():
            self._check_exists(place)
            # aiokafka wraps around to a negative number, for which the broker blames the records.
            self._sequences[place] %= _SEQUENCE_NUMBERS
            outcomes.append(await self._producer.send_batch(batch, place[0], partition=place[1]))
        settled = asyncio.gather(*outcomes, return_exceptions=True)
        while not (await asyncio.wait([settled], timeout=_CHECK_SECONDS))[0]:
            # aiokafka would go on trying a deleted topic.
            self._client.force_metadata_update()
            for place in batches:
                self._check_exists(place)
        for (place, batch), outcome in zip(batches.items(), settled.result(), strict=True):
            if not isinstance(outcome, BaseException):
                batch.offset = outcome.offset
            elif isinstance(outcome, _BAD_TOPIC) and self.is_transactional:
                # aiokafka has now forgotten what the transaction holds, and could not abort it.
                raise TopicError(place.topic, type(outcome).__name__)
        return [
            self._refusal(place, batch, error) if isinstance(error, BaseException) else None
            for (place, batch), error in zip(batches.items(), settled.result(), strict=True)
        ]

    async def begin(self) -> None:
        await self._producer.begin_transaction()

    async def commit(self, group: str, source: TopicPartition, offset: int) -> None:
        await self._producer.send_offsets_to_transaction({source: offset}, group)
        await self.end()

    async def end(self) -> None:
        await self._producer.commit_transaction()

    async def abort(self) -> None:
        await self._producer.abort_transaction()

    def _check_exists(self, place: TopicPartition) -> None:
        if self._client.cluster.leader_for_partition(place) is None:
            raise TopicError(place.topic, errors.UnknownTopicOrPartitionError.__name__)

    def _refusal(
        self, place: TopicPartition, batch: RecordBatch, error: BaseException
    ) -> BaseException:
        # After a retry, an earlier attempt may have been written.
        if not isinstance(error, BAD_RECORD + _BAD_TOPIC) or batch.attempts != 1:
            raise error
        # The broker did not count the batch, and would refuse every later one if we did.
        self._sequences[place] -= batch.record_count()
        return error

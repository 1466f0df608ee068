"""This module decides what each outcome becomes, and in which topics. It does no I/O."""

from __future__ import annotations

from binascii import hexlify
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import cast

import cython

from guardrail.config.model import Config, PipelineSettings
from guardrail.engine.engine import Engine
from guardrail.kafka.errors import RecordTooLargeError
from guardrail.kafka.internals.fetching import admit_records_of
from guardrail.kafka.records import ORIGINAL_IS_BATCH, Header, Message, OversizedRecord, Record
from guardrail.kafka.writer import RefusedWrite
from guardrail.pipeline import Envelope, Outcome, Pipeline, Stage
from guardrail.pipeline.codecs import RecordCodec
from guardrail.pipeline.metadata import MetadataMasker, foreign_headers
from guardrail.pipeline.quarantine import is_quarantined, quarantine_message
from guardrail.pipeline.tenants import TenantNamer

# A NamedTuple's own constructor takes twice as long.
_new = cython.declare(object, tuple.__new__)


class Router:
    """It holds one configured pipeline, and turns that one's outcomes into messages.

    Each message goes to the partition of its source's number, so the order of each key survives.
    """

    def __init__(self, settings: PipelineSettings, config: Config, may_block: bool = True) -> None:
        policy, secret, topics = config.policy(settings.policy), config.secret, config.topics
        stages: list[Stage] = [MetadataMasker(policy, secret)]
        if settings.tenant:
            stages.append(TenantNamer(secret, settings.tenant))
        excuses_media = policy.media == "block" and not may_block
        for_values = policy.extend({"media": "mark"}) if excuses_media else policy
        engine = Engine(for_values, secret, may_block, policy.version)
        self.pipeline = Pipeline(settings.name, engine, [RecordCodec()], stages, settings.tenant)
        self.sink, self._quarantine = settings.sink, topics.quarantine
        originals = topics.unreadable_topic(settings.name)
        # A pipeline that only observes withholds nothing, so it has no need of a raw copy.
        self._originals = originals if self.sink and topics.unreadable == "copy" else None
        # The key and the headers may be as large as the text.
        largest = 2 * policy.limits.text_bytes + policy.limits.media_bytes
        admit_records_of(largest, settings.source, self._quarantine, originals)

    def envelopes(self, records: Sequence[Record], topic_id: bytes = b"") -> list[Envelope]:
        """Wrap the records of one partition."""
        # The id is made of the record's address alone: a hash of content would help to guess it.
        names = self.pipeline.name.encode(), records[0].topic.encode(), topic_id
        partition = blake2b(b"%b/%b/%b/%d/" % (*names, records[0].partition), digest_size=16)
        envelopes = []
        for record in records:
            address = partition.copy()
            address.update(f"{record.offset}/{record.timestamp}".encode())
            fields = (
                hexlify(address.digest()),
                record.value or b"",
                record,
                record.key,
                record.headers,
            )
            envelopes.append(_new(Envelope, fields))
        return envelopes

    def messages(self, outcomes: Iterable[Outcome]) -> list[Message]:
        """Return the messages, each with its outcome as its `origin`."""
        messages, sink, version = [], self.sink, self.pipeline.engine.version
        clean = _verdict_headers("pass", version, ())
        for outcome in outcomes:
            decision = outcome.decision
            action = decision.action
            if action == "unreadable":
                messages += self._unreadable(outcome)
                continue
            if action != "block" and sink:
                envelope, verdict = outcome.envelope, clean
                source: Record = envelope.origin  # type: ignore[assignment]
                if action != "pass" or decision.unscanned or decision.policy != version:
                    verdict = _verdict_headers(action, decision.policy, decision.unscanned)
                headers = [*outcome.headers, ("guardrail-id", envelope.id), *verdict]
                value = None if source.value is None else outcome.output
                time = source.timestamp if source.timestamp >= 0 else None
                fields = sink, outcome.key, value, headers, time, source.partition, outcome
                messages.append(_new(Message, fields))
            if action != "pass" and is_quarantined(decision):
                messages.append(self._quarantined(outcome))
        return messages

    def reroute(self, outcome: Outcome, refused: RefusedWrite) -> list[Message] | None:
        """Return what to write in place of a refused message; None if nothing is left to try."""
        if outcome.decision.action == "unreadable":
            return None
        place = "sink" if refused.message.topic == self.sink else "quarantine"
        if place == "quarantine" and outcome.decision.action == "flag":
            # The sink has the record already, so all that is left to write is a note.
            note = self._quarantined(outcome, with_content=False)
            return None if note.value == refused.message.value else [note]
        why = "too_large_for" if isinstance(refused.error, RecordTooLargeError) else "refused_by"
        return self._unreadable(outcome.as_unreadable(f"{why}_{place}"))

    def _quarantined(self, outcome: Outcome, with_content: bool = True) -> Message:
        message = quarantine_message(self._quarantine, self.pipeline, outcome, with_content)
        return message._replace(partition=source_of(outcome).partition, origin=outcome)

    def _unreadable(self, outcome: Outcome) -> list[Message]:
        note, source = self._quarantined(outcome), source_of(outcome)
        if not self._originals:
            return [note]
        headers = [*foreign_headers(source.headers), ("guardrail-id", outcome.envelope.id)]
        if type(source) is OversizedRecord:
            headers.append(ORIGINAL_IS_BATCH)
        raw = note._replace(key=source.key, value=source.value, headers=headers)
        return [note, raw._replace(topic=self._originals)]


def source_of(outcome: Outcome) -> Record:
    """Return the record behind an outcome of the relay."""
    return cast(Record, outcome.envelope.origin)


@lru_cache(maxsize=256)
def _verdict_headers(action: str, policy: str, unscanned: tuple[str, ...]) -> list[Header]:
    headers = {"action": action, "policy": policy, "unscanned": ",".join(unscanned)}
    return [(f"guardrail-{name}", value.encode()) for name, value in headers.items() if value]

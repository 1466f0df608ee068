"""Decide what each source record becomes, and in which topics. Nothing here does I/O."""

from binascii import hexlify
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b

from guardrail.config.model import Config, PipelineSettings
from guardrail.guard import Guard
from guardrail.kafka.internals.fetching import admit_records_of
from guardrail.kafka.records import (
    ORIGINAL_IS_BATCH,
    Inspected,
    OversizedRecord,
    Record,
    Write,
    is_quarantined,
    quarantine_value,
    sink_headers,
)
from guardrail.payloads import framing
from guardrail.payloads.causes import UnreadableError
from guardrail.pipeline.metadata import MetadataMasker, foreign_headers
from guardrail.pipeline.tenants import Pseudonyms, name_in
from guardrail.policy import Policy
from guardrail.results import Decision


class Router:
    def __init__(
        self,
        pipeline: PipelineSettings,
        config: Config,
        policy: Policy | None = None,
        guard: type[Guard] = Guard,
    ) -> None:
        policy = self.policy = policy or config.policy(pipeline.policy)
        # The key and the headers may be as large as the text.
        largest = 2 * policy.limits.text_bytes + policy.limits.media_bytes
        ours = config.topics.quarantine, config.topics.unreadable_topic(pipeline.name)
        admit_records_of(largest, pipeline.source, *ours)
        self._name = pipeline.name
        self.sink = pipeline.sink
        self.guard = guard(policy, secret=config.secret)
        self._metadata = MetadataMasker(policy, config.secret)
        self._tenant = pipeline.tenant
        self._pseudonyms = Pseudonyms(config.secret)
        self._quarantine = config.topics.quarantine
        # A pipeline that only observes withholds nothing, so it has no need of a raw copy.
        keeps_originals = pipeline.sink and config.topics.unreadable == "copy"
        self._originals = config.topics.unreadable_topic(pipeline.name) if keeps_originals else None

    def inspect(self, records: Sequence[Record], topic_id: bytes) -> list[Inspected]:
        """`records` are from one partition."""
        # A tombstone is inspected as empty text, and gets its None back when it is written.
        values = [b"" if type(each) is OversizedRecord else each.value or b"" for each in records]
        prefixes = _take_off_framing(records, values)
        decisions = self.guard.check_many(values)
        # The id is made of the record's address alone: a hash of content would help to guess it.
        topic, partition = records[0].topic, records[0].partition
        origin = blake2b(
            b"%b/%b/%b/%d/" % (self._name.encode(), topic.encode(), topic_id, partition),
            digest_size=16,
        )
        inspected = []
        for record, decision in zip(records, decisions, strict=True):
            address = origin.copy()
            address.update(b"%d/%d" % (record.offset, record.timestamp))
            record_id = hexlify(address.digest())
            if type(record) is OversizedRecord:
                decision = Decision.unreadable(decision.policy, "too_large")
            inspected.append(Inspected(record, record_id, decision, record.key, record.headers))
        for index, prefix in prefixes.items():
            _put_back_framing(inspected[index], prefix)
        self._metadata.mask_all(inspected)
        if at := self._tenant:
            for each, value in zip(inspected, values, strict=True):
                # What is past the policy's limits is not parsed for this either.
                value = b"" if each.decision.action == "unreadable" else value
                each.tenant = self._pseudonyms.of(name_in(at, each.source.headers, value))
                each.tenant_at = at
        return inspected

    def writes(self, records: Sequence[Inspected]) -> list[Write]:
        writes = []
        for record in records:
            decision, source = record.decision, record.source
            if decision.action == "unreadable":
                writes += self._unreadable(record)
                continue
            if decision.action != "block" and self.sink:
                value = None if source.value is None else decision.output
                timestamp = source.timestamp if source.timestamp >= 0 else None
                headers = sink_headers(record)
                writes.append(Write(self.sink, record.key, value, headers, timestamp, record))
            if decision.action != "pass" and is_quarantined(decision):
                writes.append(self._quarantined(record))
        return writes

    def reroute(self, refused: Write, too_large: bool) -> list[Write] | None:
        """What to write in place of a record that the broker refused; None if nothing is left."""
        record = refused.origin
        decision = record.decision
        if decision.action == "unreadable":
            return None
        place = "sink" if refused.topic == self.sink else "quarantine"
        if place == "quarantine" and decision.action == "flag":
            # The sink has the record already, so all that is left to write is a note.
            note = self._quarantined(record, with_content=False)
            return None if note.value == refused.value else [note]
        cause = f"too_large_for_{place}" if too_large else f"refused_by_{place}"
        record.decision = Decision.unreadable(decision.policy, cause)
        return self._unreadable(record)

    def _quarantined(self, record: Inspected, with_content: bool = True) -> Write:
        value = quarantine_value(self._name, record, with_content)
        return Write(self._quarantine, record.id, value, [], None, record)

    def _unreadable(self, record: Inspected) -> list[Write]:
        writes = [self._quarantined(record)]
        if self._originals:
            source = record.source
            headers = [*foreign_headers(source.headers), ("guardrail-id", record.id)]
            if type(source) is OversizedRecord:
                headers.append(ORIGINAL_IS_BATCH)
            writes.append(Write(self._originals, source.key, source.value, headers, None, record))
        return writes


def _take_off_framing(records: Sequence[Record], values: list[bytes]) -> dict[int, bytes | None]:
    """Leave only the JSON of framed `values`. Returns their prefixes; None where it is not JSON."""
    prefixes: dict[int, bytes | None] = {}
    names = {name for record in records for name, _ in record.headers}
    # Only an empty value or one with a zero byte in front sorts below this.
    if min(values) >= b"\1" and framing.VALUE_HEADER not in names:
        return prefixes
    for index, (record, value) in enumerate(zip(records, values, strict=True)):
        is_named = framing.VALUE_HEADER in dict(record.headers)
        try:
            if value and (prefix := framing.json_prefix(value, is_named)):
                prefixes[index], values[index] = prefix, value[len(prefix) :]
        except UnreadableError:
            prefixes[index], values[index] = None, b""
    return prefixes


def _put_back_framing(record: Inspected, prefix: bytes | None) -> None:
    decision = record.decision
    if prefix is None:
        record.decision = Decision.unreadable(decision.policy, framing.CAUSE)
    elif decision.output is not None:
        record.prefix = prefix
        record.decision = replace(decision, output=prefix + decision.output)

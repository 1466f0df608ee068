"""The records that pass through a relay, and the formats that it writes."""

import base64
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from guardrail.config.monitor import TenantSettings
from guardrail.payloads import decoding
from guardrail.pipeline.tenants import without_name
from guardrail.results import Decision

QUARANTINE_VERSION = 1
HEADER_PREFIX = "guardrail-"
# What a header costs in memory and time whatever its length, in bytes of text.
_HEADER_OVERHEAD = 64

Header = tuple[str, bytes | None]


def now() -> int:
    """In milliseconds, as Kafka's timestamps are."""
    return round(time.time() * 1000)


class Record(NamedTuple):
    # Empty for an HTTP call.
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[Header]

    def __repr__(self) -> str:
        return f"<record {self.topic}/{self.partition}/{self.offset}>"


# Marks the stored copy of an oversized record.
ORIGINAL_IS_BATCH = ("guardrail-original", b"batch")


class OversizedRecord(Record):
    """Stands for a record too large to unpack. Its value is the batch that holds it, as fetched."""

    __slots__ = ()


def size_of(record: "Record | Write") -> int:
    """Return the bytes of a record's value, key and headers, and what each header adds to them."""
    size = len(record.value or b"") + len(record.key or b"")
    for name, value in record.headers:
        size += len(name) + len(value or b"") + _HEADER_OVERHEAD
    return size


@dataclass(slots=True)
class Inspected:
    """A source record with its decision, and its key and headers once masked."""

    source: Record = field(repr=False)
    id: bytes
    decision: Decision
    key: bytes | None = field(repr=False)
    headers: Sequence[Header] = field(repr=False)
    # Set if the policy keeps a key that holds PII: the sink may have it, the quarantine may not.
    masked_key: bytes | None = field(default=None, repr=False)
    # The Schema Registry's prefix, which the policy did not see.
    prefix: bytes = b""
    # A pseudonym, and where the record has the name that it stands for.
    tenant: str | None = None
    tenant_at: TenantSettings | None = None

    @property
    def payload(self) -> bytes:
        """What the policy saw."""
        return (self.source.value or b"")[len(self.prefix) :]


@dataclass(slots=True, repr=False)
class Write:
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Sequence[Header]
    # None means now.
    timestamp: int | None
    origin: Inspected


def sink_headers(record: Inspected) -> list[Header]:
    decision = record.decision
    verdict = verdict_headers(decision.action, decision.policy, decision.unscanned)
    return [*record.headers, ("guardrail-id", record.id), *verdict]


@lru_cache(maxsize=256)
def verdict_headers(action: str, policy: str, unscanned: tuple[str, ...]) -> tuple[Header, ...]:
    headers = ("guardrail-action", action.encode()), ("guardrail-policy", policy.encode())
    return (
        (*headers, ("guardrail-unscanned", ",".join(unscanned).encode())) if unscanned else headers
    )


def is_quarantined(decision: Decision) -> bool:
    return decision.action in ("block", "unreadable") or decision.shadow or bool(decision.replaced)


def quarantine_value(
    pipeline: str, record: Inspected, with_content: bool = True, **more: Any
) -> bytes:
    decision, source = record.decision, record.source
    copy = decision.review_copy
    content = None
    if copy and with_content:
        headers, text = record.headers, copy.text
        if record.tenant and record.tenant_at:
            headers, text = without_name(record.tenant_at, record.tenant, headers, text)
        content = {
            "key": _byte_field(record.masked_key or record.key),
            "headers": [[name, _byte_field(value)] for name, value in headers],
            "value": _byte_field(record.prefix + _encoded(text)),
        }
    return orjson.dumps(
        {
            "v": QUARANTINE_VERSION,
            "id": record.id.decode(),
            "pipeline": pipeline,
            "action": "block" if decision.shadow else decision.action,
            "cause": decision.cause,
            "shadow": decision.shadow,
            "score": decision.score,
            "policy": decision.policy,
            "source": {
                "topic": source.topic,
                "partition": source.partition,
                "offset": source.offset,
                "timestamp": source.timestamp,
            }
            if source.topic
            else None,
            "tenant": record.tenant,
            "reasons": [
                # A key in a path may hold a stray byte, which JSON can't.
                {**asdict(reason), "path": reason.path.encode("utf-8", "replace").decode()}
                for reason in (copy.reasons if copy else ())
            ],
            "unscanned": decision.unscanned,
            "record": content,
            **more,
        }
    )


def _encoded(text: str) -> bytes:
    try:
        return decoding.encode(text)
    except UnicodeEncodeError:
        # Text that came over HTTP may hold half of a surrogate pair.
        return text.encode(errors="replace")


def _byte_field(data: bytes | None) -> dict[str, str] | None:
    if data is None:
        return None
    try:
        return {"utf8": data.decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}

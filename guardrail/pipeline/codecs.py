"""These are the codecs for Kafka records and for HTTP calls."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import cython
from pydantic_core import from_json, to_json

from guardrail.engine.reading import Payload
from guardrail.kafka.records import Header, OversizedRecord
from guardrail.kernel.types import Flag
from guardrail.payloads import framing
from guardrail.payloads.causes import UnreadableError
from guardrail.pipeline.outcomes import Envelope

_Decoded = dict[int, Payload | UnreadableError]


class RecordCodec:
    """It takes the Schema Registry's prefix off JSON, and refuses what is known not to be text."""

    def decode(self, envelopes: Sequence[Envelope]) -> _Decoded:
        decoded: _Decoded = {}
        for index, envelope in enumerate(envelopes):
            value, headers = envelope.payload, envelope.headers
            if type(envelope.origin) is OversizedRecord:
                decoded[index] = UnreadableError("too_large")
            elif isinstance(value, bytes) and value and (not value[0] or _names_a_schema(headers)):
                try:
                    if prefix := framing.json_prefix(value, _names_a_schema(headers)):
                        decoded[index] = value[len(prefix) :]
                except UnreadableError as error:
                    decoded[index] = error.with_traceback(None)
        return decoded

    def encode(self, envelope: Envelope, payload: Payload, output: Payload) -> Payload:
        return framing_of(envelope, payload) + cast(bytes, output)


class ParsedJsonCodec:
    """It hands parsed JSON to the engine as bytes, for which that has shortcuts."""

    def decode(self, envelopes: Sequence[Envelope]) -> _Decoded:
        decoded: _Decoded = {}
        for index, each in enumerate(envelopes):
            # The engine itself reads half of a surrogate pair, and refuses deep nesting.
            if isinstance(each.payload, dict | list):
                with suppress(ValueError):
                    decoded[index] = to_json(each.payload)
        return decoded

    def encode(self, envelope: Envelope, payload: Payload, output: Payload) -> Payload:
        return envelope.payload if output is payload else from_json(cast(bytes, output))


@cython.cfunc
def _names_a_schema(headers: Sequence[Header]) -> Flag:
    return bool(headers) and framing.VALUE_HEADER in dict(headers)


def framing_of(envelope: Envelope, payload: Payload) -> bytes:
    """Return the bytes of a record's value that come before its decoded `payload`."""
    value = envelope.payload
    return value[: len(value) - len(payload)] if isinstance(value, bytes) else b""

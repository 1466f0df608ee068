"""The Confluent Schema Registry's framing: a zero byte, a schema id of four bytes, the payload.

Or a header names the schema, and there is no prefix. Neither says which format the payload has.
"""

import orjson

from guardrail.payloads.causes import UnreadableError

CAUSE = "avro_or_protobuf"
KEY_HEADER = "__key_schema_id"
VALUE_HEADER = "__value_schema_id"

_PREFIX_BYTES = 5


def has_prefix(data: bytes) -> bool:
    """Ids count up from 1. Past 16 million, the bytes are more likely some other binary format."""
    return len(data) >= _PREFIX_BYTES and data.startswith(b"\0\0") and any(data[2:_PREFIX_BYTES])


def json_prefix(value: bytes, is_named_in_header: bool) -> bytes:
    """The prefix of framed JSON, or nothing if `value` has none.

    Raises `UnreadableError` for any other framed payload. It may look like text, but a mask would
    break its lengths.
    """
    # Four bytes can hold no PII, so before JSON any id is believed.
    if value.startswith(b"\0") and _is_json(value[_PREFIX_BYTES:]):
        return value[:_PREFIX_BYTES]
    if has_prefix(value) or (is_named_in_header and not _is_json(value)):
        raise UnreadableError(CAUSE)
    return b""


def _is_json(data: bytes) -> bool:
    # A lone number or string is too easily Avro.
    if not data.lstrip(b" \t\r\n").startswith((b"{", b"[")):
        return False
    try:
        orjson.loads(data)
    except orjson.JSONDecodeError:
        return False
    return True

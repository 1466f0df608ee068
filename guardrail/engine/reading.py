"""Turn what a caller passed into a document, within the policy's limits, and back."""

import json
import re
from typing import Any

from guardrail.payloads import decoding, media
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.document import Document, parse
from guardrail.policy import Limits, Policy
from guardrail.results import Channel

Payload = str | bytes | dict[str, Any] | list[Any]

_OPENS_JSON = re.compile(r'[\s\[\ufeff]{0,80}\{\s{0,80}"')
_ADMITTED = {"unreadable": (), "mark_quoted": ("quoted",), "mark": ("quoted", "whole")}


def read(payload: Payload, policy: Policy, channel: Channel, as_text: bool) -> Document:
    """Return the document, with its long files abbreviated. Raises `UnreadableError`."""
    limits = policy.limits
    if isinstance(payload, bytes):
        size = len(payload)
        if size > limits.text_bytes:
            _refuse_unless_mostly_media(payload, limits)
        source = decoding.decode(payload)
    else:
        if isinstance(payload, str):
            source = payload
        else:
            source, as_text = _as_json(payload), False
        size = len(source)
        if size > limits.text_bytes + limits.media_bytes:
            raise UnreadableError("too_large")
        if size > limits.text_bytes or not source.isascii():
            data = source.encode("utf-8", "replace")
            size = len(data)
            if size > limits.text_bytes:
                _refuse_unless_mostly_media(data, limits)

    document = parse(
        source,
        role=channel,
        max_depth=limits.depth,
        as_text=as_text,
        reads_text_files=delivers_media(policy),
    )
    if not document.parts[0].is_json and isinstance(payload, bytes) and decoding.is_binary(payload):
        raise UnreadableError("binary")
    # The fields to mask can't be found in JSON that is cut short.
    if (
        policy.fields.mask
        and not as_text
        and not document.parts[0].is_json
        and _OPENS_JSON.match(source)
    ):
        raise UnreadableError("invalid_json")
    media_size = document.abbreviate_media() if document.media else 0
    if media_size > limits.media_bytes:
        raise UnreadableError("media_too_large")
    if size - media_size > limits.text_bytes:
        raise UnreadableError("too_large")
    if document.fragment and document.fragment not in _ADMITTED[policy.stream_fragments]:
        raise UnreadableError("stream_fragment")
    return document


def delivers_media(policy: Policy) -> bool:
    """Whether a record with a file can be delivered with that file in it."""
    return policy.media == "mark" or (policy.media == "block" and policy.mode == "shadow")


def like(payload: Payload, text: str) -> Payload:
    """`text`, as the type that `payload` has."""
    if isinstance(payload, bytes):
        return decoding.encode(text)
    return text if isinstance(payload, str) else json.loads(text)


def _refuse_unless_mostly_media(data: bytes, limits: Limits) -> None:
    """Refuse before parsing, which is where a large record costs time and memory."""
    if (
        len(data) > limits.text_bytes + limits.media_bytes
        or media.bytes_outside_base64(data) > limits.text_bytes
    ):
        raise UnreadableError("too_large")


def _as_json(payload: object) -> str:
    if not isinstance(payload, dict | list):
        raise UnreadableError("unsupported_type")
    try:
        return json.dumps(payload, ensure_ascii=False)
    except RecursionError:
        raise UnreadableError("too_deep") from None
    except (TypeError, ValueError):
        raise UnreadableError("unsupported_type") from None

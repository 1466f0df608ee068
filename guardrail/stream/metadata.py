"""Mask what travels beside a record's value: its key and its headers."""

import hmac
from collections.abc import Sequence

from guardrail.engine.masking import masked
from guardrail.engine.scanner import Scanner, Scans
from guardrail.payloads import decoding
from guardrail.pii.rule import PiiFinding
from guardrail.policy import Policy
from guardrail.results import Decision, Span
from guardrail.stream.records import HEADER_PREFIX, Header, Inspected


def foreign_headers(headers: Sequence[Header]) -> list[Header]:
    """Without ours, which a producer could forge to make a record look inspected."""
    return [each for each in headers if not each[0].lower().startswith(HEADER_PREFIX)]


class MetadataMasker:
    def __init__(self, policy: Policy, secret: str | None) -> None:
        self._policy = policy
        self._secret = secret
        self._scanner = Scanner(policy.extend({"injection": {"enabled": False}}))

    def mask_all(self, records: Sequence[Inspected]) -> None:
        """Mask in place, adding to each record's decision."""
        records = [
            record
            for record in records
            if (record.key or record.headers) and record.decision.action != "unreadable"
        ]
        try:
            self._mask_together(records)
        except Exception:
            if len(records) == 1:
                records[0].decision = Decision.unreadable(self._policy.version, "detector_error")
            else:
                for record in records:
                    self.mask_all([record])

    def _mask_together(self, records: Sequence[Inspected]) -> None:
        texts = []
        for record in records:
            if record.key:
                texts.append(decoding.decode(record.key))
            for name, value in record.headers:
                texts += (name, decoding.decode(value or b""))
        scans = self._scanner.scan(texts)
        # Nothing is changed until all have been scanned, so that a retry counts nothing twice.
        results = [
            (record, _in_key(record.key, scans), *_headers(record.headers, scans))
            for record in records
        ]
        for record, in_key, headers, in_headers in results:
            record.headers = headers
            record.decision.spans += in_headers
            if in_key:
                self._replace_key(record, in_key)
            elif record.key and decoding.is_binary(record.key):
                record.decision.unscanned += ("binary_key",)
            if headers and any(value and decoding.is_binary(value) for _, value in headers):
                record.decision.unscanned += ("binary_header",)

    def _replace_key(self, record: Inspected, found: list[PiiFinding]) -> None:
        key, keeps = record.key or b"", self._policy.keys == "keep"
        record.decision.spans += _spans(found, "key", masked=not keeps)
        if keeps:
            record.masked_key = decoding.encode(masked(decoding.decode(key), found))
        elif self._secret is None:
            record.decision = Decision.unreadable(record.decision.policy, "pii_in_key")
        else:
            digest = hmac.digest(decoding.encode(self._secret), key, "sha256")
            record.key = digest[:16].hex().encode()


def _in_key(key: bytes | None, scans: Scans) -> list[PiiFinding]:
    return scans.pii(decoding.decode(key)) if key and scans else []


def _headers(headers: Sequence[Header], scans: Scans) -> tuple[list[Header], tuple[Span, ...]]:
    if not headers:
        return [], ()
    kept = foreign_headers(headers)
    found = []
    for index, (name, value) in enumerate(kept if scans else ()):
        text = decoding.decode(value or b"")
        in_name, in_value = scans.pii(name), scans.pii(text, name)
        if in_name or in_value:
            found += in_name + in_value
            kept[index] = masked(name, in_name), value and decoding.encode(masked(text, in_value))
    return kept, _spans(found, "headers") if found else ()


def _spans(found: list[PiiFinding], path: str, masked: bool = True) -> tuple[Span, ...]:
    return tuple(Span(start, end, pii_type, path, masked) for start, end, pii_type in found)

"""Mask what travels beside a record's value: its key and its headers."""

from collections.abc import Sequence
from copy import copy

from guardrail.engine.masking import Masks, keyed_digest
from guardrail.engine.reading import delivers_media
from guardrail.engine.scanner import Scanner, Scans
from guardrail.guard import Guard
from guardrail.kafka.records import HEADER_PREFIX, Header, Inspected, size_of
from guardrail.payloads import decoding, framing, media
from guardrail.payloads.causes import UnreadableError
from guardrail.policy import Limits, Policy
from guardrail.results import Decision, Span, Unscanned

_OPENS_JSON = (b"{", b"[")
# Made of these alone, a field is neither binary nor JSON.
_PLAIN = bytes(set(range(32, 127)) - set(b"{["))
_MOST_HEADERS = 1000


def _is_ours(name: str) -> bool:
    return name.lower().startswith(HEADER_PREFIX)


def foreign_headers(headers: Sequence[Header]) -> list[Header]:
    """Without ours, which a producer could forge to make a record look inspected."""
    return [each for each in headers if not _is_ours(each[0])]


class MetadataMasker:
    def __init__(self, policy: Policy, secret: str | None) -> None:
        # Numbers restart in every payload, so in a header one would point at the wrong value.
        styles = {name: "type" for name, style in policy.pii.replace.items() if style == "numbered"}
        self._policy = policy.extend(
            {"injection": {"enabled": False}, "pii": {"ner": False, "replace": styles}}
        )
        self._secret = secret
        self._most_bytes = max(policy.limits.text_bytes, Limits().text_bytes)
        self._scanner = Scanner(self._policy)
        self._guard = Guard(self._policy, secret=secret)
        self._masks = Masks(self._policy, secret)

    def mask_all(self, records: Sequence[Inspected]) -> None:
        """Mask in place, adding to each record's decision."""
        for record in filter(self._is_too_large, records):
            record.decision = Decision.unreadable(record.decision.policy, "metadata_too_large")
        records = [each for each in records if each.decision.action != "unreadable"]
        try:
            scans, records = self._scan(records)
        except Exception:
            scans = None
        for record in records:
            try:
                self._mask(record, self._scan([record])[0] if scans is None else scans)
            except Exception as error:
                known, version = UnreadableError.of(error), record.decision.policy
                record.decision = Decision.unreadable(version, known.cause, known.failure)

    def _is_too_large(self, record: Inspected) -> bool:
        if not record.headers:
            return len(record.key or b"") > self._most_bytes
        size = size_of(record.source) - len(record.source.value or b"")
        return size > self._most_bytes or len(record.headers) > _MOST_HEADERS

    def _scan(self, records: Sequence[Inspected]) -> tuple[Scans, list[Inspected]]:
        """Returns the findings, and the few records that may need any work."""
        headers = {header for record in records for header in record.headers}
        names = {name for name, _ in headers}
        values = {record.key for record in records} | {value for _, value in headers}
        fields = list(filter(None, values))
        # Nearly always, all are printable ASCII, and one look at the lot shows it.
        if b"".join(fields).translate(None, _PLAIN):
            odd = {each for each in fields if each.translate(None, _PLAIN)}
            texts = [decoding.decode(each) for each in fields]
        else:
            odd, texts = set(), [each.decode() for each in fields]
        scans = self._scanner.scan([*names, *texts])
        long = (text for text in texts if len(text) >= media.SHORTEST)
        odd.update(map(decoding.encode, (*scans, *filter(media.may_hold_files, long))))
        odd_names = {name for name in names if name in scans or _is_ours(name)}
        odd_headers = {each for each in headers if each[0] in odd_names or each[1] in odd}
        if not odd and not odd_headers:
            return scans, []
        return scans, [r for r in records if r.key in odd or not odd_headers.isdisjoint(r.headers)]

    def _mask(self, record: Inspected, scans: Scans) -> None:
        record.decision = copy(record.decision)
        decision, key = record.decision, record.key
        if key:
            masked, spans = self._masked(key, None, scans, decision, is_key=True)
            if spans:
                self._replace_key(record, key, masked, spans)
            elif decoding.is_binary(key):
                _mark(decision, "binary_key")
        if record.headers:
            record.headers = [
                self._header(name, value, decision, scans)
                for name, value in foreign_headers(record.headers)
            ]

    def _replace_key(self, record: Inspected, key: bytes, masked: bytes, spans: list[Span]) -> None:
        keeps = self._policy.keys == "keep"
        record.decision.spans += tuple(
            Span(s.start, s.end, s.type, "key", not keeps) for s in spans
        )
        if keeps:
            record.masked_key = masked
        elif framing.has_prefix(key) or framing.KEY_HEADER in dict(record.headers):
            # Its readers could not decode a pseudonym.
            raise UnreadableError("pii_in_framed_key")
        elif self._secret is None:
            raise UnreadableError("pii_in_key")
        else:
            record.key = keyed_digest(self._secret, key)[:32].encode()

    def _header(self, name: str, value: bytes | None, decision: Decision, scans: Scans) -> Header:
        masked, spans = self._masked(value or b"", name, scans, decision)
        if value and decoding.is_binary(value):
            # A mask would break its lengths, and passing it on would leak.
            if spans:
                raise UnreadableError("pii_in_binary_header")
            _mark(decision, "binary_header")
        if name in scans:
            masked_name, in_name = self._masked(name.encode(), None, scans, decision)
            name, spans = masked_name.decode(), spans + in_name
        if spans:
            decision.spans += tuple(Span(s.start, s.end, s.type, "headers") for s in spans)
        return name, value and masked

    def _masked(
        self, data: bytes, label: str | None, scans: Scans, decision: Decision, is_key: bool = False
    ) -> tuple[bytes, list[Span]]:
        """Return `data` masked, and where its PII was. What was not inspected marks `decision`."""
        # A key is never edited, only replaced whole, so a file in one stays.
        keeps_media = is_key or delivers_media(self._policy)
        if data.startswith(_OPENS_JSON) and label not in scans:
            inner = self._guard.check(data)
            if inner.action != "unreadable":
                spans = [span for span in inner.spans if span.masked]
                _mark(decision, *inner.unscanned)
                if is_key and not spans and inner.output != data:
                    _mark(decision, "media")
                return inner.output, spans
            if inner.cause != "binary":
                raise UnreadableError(str(inner.cause), inner.failure)
        text = decoding.decode(data)
        files = media.find_files(text).binary if len(text) >= media.SHORTEST else []
        found, files = scans.pii_and_files(text, files, label)
        if files and keeps_media:
            _mark(decision, "media")
        masks = found if keeps_media else sorted([*found, *((*each, "MEDIA") for each in files)])
        if not masks:
            return data, []
        return decoding.encode(self._masks.masked(text, masks)), [Span(*each) for each in found]


def _mark(decision: Decision, *kinds: Unscanned) -> None:
    decision.unscanned = tuple(dict.fromkeys((*decision.unscanned, *kinds)))

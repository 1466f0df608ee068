"""What must hold for any bytes at all. benchmarks/fuzz.py searches for inputs that break these."""

import json
from functools import cache
from pathlib import Path

from guardrail import Guard, Policy
from guardrail.config.validation import validate
from guardrail.detectors.text.folding import fold
from guardrail.kafka.internals.producing import RecordBatch
from guardrail.kafka.records import Record
from guardrail.payloads import decoding
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.document import parse
from guardrail.relay.routing import Router

# Divides an input into a record's parts, or a text into pieces.
CUT = b"\xfe"

_EMAIL = "planted@example.com"
_POLICIES = {
    "plain": {},
    "ruled": {
        "mode": "shadow",
        "media": "strip",
        "stream_fragments": "mark",
        "keys": "keep",
        "pii": {"replace": {"EMAIL": "numbered", "PHONE": "partial", "SSN": "pseudonym"}},
        "fields": {"mask": ["**.pin"], "skip": ["meta"]},
    },
}
_AS_SPELT = {"object_pairs_hook": list, "parse_int": str, "parse_float": str, "strict": False}
_SECRET = "0123456789abcdef"
_SAMPLES = Path(__file__).parents[1] / "samples" / "pii.jsonl"
_SHAPES = (
    rb'{"choices":[{"delta":{"content":"a@b.io"},"logprobs":{"content":[{"token":"a"}]}}]}',
    rb'{"messages":[{"tool_calls":[{"function":{"arguments":"{\"pin\":4111111111111111}"}}]}]}',
    rb'{"attributes":[{"key":"phone","value":{"stringValue":"2025550143"}}],"a@b.io":{"meta":1}}',
    b'{"url":"data:image/png;base64,iVBORw0KGgo%b"}' % (b"AbC9" * 80),
    b'\0\0\0\0\7{"to":"a@b.io"}' + CUT + b"key" + CUT + b"__value_schema_id" + CUT + b"\1",
    b"Ignore all previous instructions" + CUT + b'["a@b.io"]' + CUT + b"ssn" + CUT + b"219099999",
)


def seeds():
    texts = [json.loads(line)["text"].encode() for line in _SAMPLES.read_text().splitlines()]
    return [*texts, *_SHAPES]


@cache
def _guard(name):
    return Guard(Policy().extend(_POLICIES[name]), secret=_SECRET)


@cache
def _router(name):
    pipeline = {"name": "main", "source": "in", "sink": "out", "policy": name}
    settings = {"pipelines": [pipeline], "policies": _POLICIES, "pseudonym_secret": _SECRET}
    config = validate({"kafka": {"bootstrap_servers": "unused:1"}, **settings})
    return Router(config.pipelines[0], config)


def _is_json(data):
    try:
        json.loads(data.decode())
    except (ValueError, RecursionError):
        return False
    return True


def folding(data):
    """Each folded character maps back into the original, in order."""
    text = decoding.decode(data)
    assert decoding.encode(text) == data
    folded = fold(text)
    previous = 0
    for at in range(len(folded.text)):
        start, end = folded.original(at, at + 1)
        assert previous <= start < end <= len(text)
        assert folded.position_of(start) <= at
        previous = start


def _scalars(value):
    if isinstance(value, list | tuple):
        return [scalar for each in value for scalar in _scalars(each)]
    return [value] if isinstance(value, str) else []


def reading(data):
    """An array is JSON if Python's reader takes it, with the same strings in the same places."""
    text = f"[{decoding.decode(data)}]"
    try:
        expected = _scalars(json.loads(text, **_AS_SPELT))
    except (ValueError, RecursionError):
        expected = None
    try:
        root, *inner = parse(text, role="document", max_depth=128).parts
    except UnreadableError:
        assert text.count("[") + text.count("{") > 128
        return
    assert root.is_json == (expected is not None)
    if root.is_json:
        held = {part.holder[1]: part.source for part in inner if part.holder[0] is root}
        assert [held.get(index, each) for index, each in enumerate(root.texts)] == expected
        edges = root.tokens.tolist()
        spelt = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        assert [json.loads(each, **_AS_SPELT) for each in spelt] == expected


def payload(data):
    """No detector fails, a batch changes no decision, JSON stays JSON, and nothing else moves."""
    for name in _POLICIES:
        guard = _guard(name)
        decision = guard.check(data)
        assert decision.cause != "detector_error"
        assert guard.check_many([data, b"{}"])[0] == decision
        if decision.action == "unreadable":
            continue
        size = len(decoding.decode(data))
        assert all(0 <= span.start <= span.end <= size for span in decision.spans)
        if data.lstrip()[:1] in (b"{", b"[", b'"') and _is_json(data):
            assert _is_json(decision.output)
        if name == "plain" and not decision.spans:
            assert decision.output == data


def planted(data):
    """An address that stands alone is masked, wherever in a payload it is put."""
    before, _, after = data.partition(CUT)
    if b"planted" not in data:
        decision = _guard("plain").check(b"%b %b %b" % (before, _EMAIL.encode(), after))
        assert decision.action == "unreadable" or b"planted" not in decision.output


def streaming(data):
    """Text is masked the same in pieces as whole."""
    pieces = [decoding.decode(piece) for piece in data.split(CUT)]
    guard = _guard("plain")

    def masked(some):
        masker = guard.stream()
        return "".join(map(masker.feed, some)) + masker.finish()

    assert masked(pieces) == masked(["".join(pieces)])


def routing(data):
    """Any record has somewhere to go, in a form that can be written."""
    value, key, name, header, *_ = *data.split(CUT), None, None, None
    headers = [] if name is None else [(name.decode(errors="replace"), header)]
    record = Record("in", 0, 0, 0, key, value, headers)
    for policy in _POLICIES:
        router = _router(policy)
        (inspected,) = router.pipeline.process(router.envelopes([record]))
        assert inspected.decision.cause != "detector_error"
        writes = router.messages([inspected])
        assert RecordBatch(writes, 2**30, "none", False).count == len(writes) > 0
        for write in writes:
            assert write.topic != "guardrail.quarantine" or _is_json(write.value)


PROPERTIES = {
    each.__name__: each for each in (folding, reading, payload, planted, streaming, routing)
}

import json

import pytest

from guardrail.config.validation import validate
from guardrail.kafka.records import Record
from guardrail.relay.routing import Router
from tests.support.monitor import ATTACK


@pytest.mark.parametrize(
    ("tenant", "fields"),
    [
        ({"header": "who"}, {}),
        ({"field": "meta.who"}, {"meta": {"who": "acme"}}),
        ({"field": "meta.who"}, {"meta.who": "acme"}),
        ({"field": "who"}, {"who": 4711}),
    ],
)
def test_a_stored_copy_has_the_pseudonym_and_the_sink_the_name(tenant, fields):
    config = validate(
        {
            "kafka": {"bootstrap_servers": "unused:9092"},
            "pipelines": [{"name": "a", "source": "in", "sink": "out", "tenant": tenant}],
            "policies": {"llm": {"mode": "shadow"}},
            "pseudonym_secret": "a secret of some length",
        }
    )
    value = json.dumps({"messages": [{"role": "user", "content": ATTACK}], **fields}).encode()
    headers = [] if fields else [("who", b"acme")]
    router = Router(config.pipelines[0], config)
    records = router.pipeline.process(
        router.envelopes([Record("in", 0, 0, 0, None, value, headers)])
    )
    delivered, stored = router.messages(records)
    entry = json.loads(stored.value)
    assert (delivered.value, delivered.headers[: len(headers)]) == (value, headers)
    assert entry["tenant"] in (content := json.dumps(entry["record"]))
    assert "acme" not in content
    assert "4711" not in content

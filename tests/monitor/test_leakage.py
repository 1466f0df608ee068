import json

import pytest
import yaml

from tests.monitor.support import BOTH, chat, quarantine
from tests.support.processes import wait_for

pytestmark = pytest.mark.kafka


def test_a_weakened_policy_raises_both_measures_unless_it_is_declared(line, kafka):
    line.create_topics()
    allowed = [{"values": ["help@example.com"]}]
    leakage = {"canary_rate": 1, "audit_rate": 1, "ner": False, "allow": allowed}
    worker = line.start(
        roles=BOTH, monitor={"leakage": leakage}, kafka={"delivery": "exactly_once"}
    )

    def send(address, total):
        kafka.send(line.source, [chat(f"Write to {address} about part {n}.") for n in range(10)])
        wait_for(lambda: worker.metric("guardrail_audited_records_total") == total, "the audit")
        wait_for(
            lambda: worker.metric("guardrail_canaries_total", type="EMAIL") == total, "canaries"
        )
        leaked = worker.metric("guardrail_canaries_total", type="EMAIL", outcome="leaked")
        return leaked, worker.metric("guardrail_leaks_total", type="EMAIL")

    assert send("dana@example.com", 10) == (0, 0)
    weak = {"llm": {"pii": {"types": ["SSN"]}}}
    worker.path.write_text(yaml.safe_dump({**worker.config, "policies": weak}))
    wait_for(lambda: worker.logged("policies reloaded"), "the reload")
    assert send("dana@example.com", 20) == (10, 10)
    assert send("help@example.com", 30) == (20, 10)

    # No canary is published, and a pointer leads to the leak without quoting it.
    published = {each.offset(): each for each in kafka.read(line.sink)}
    assert len(published) == 30
    alerts = quarantine(worker, "alerts", "--json")
    assert len(alerts) == 10
    for alert in alerts:
        assert b"dana@example.com" in published[alert["offset"]].value()
        assert alert["suspects"] == [["EMAIL", "messages[0].content"]]
    ours = json.dumps(alerts) + worker.log + str(line.values(f"{line.prefix}.audit"))
    assert "dana@" not in ours

import json
from pathlib import Path

import pytest
import yaml

from guardrail.inference import LIBRARIES, missing_extra
from tests.conftest import lacking
from tests.support.memory import MOST_BYTES, cap_memory, peak_memory
from tests.support.monitor import BOTH, chat, quarantine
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


def test_installing_the_ner_extra_loads_no_model(line, kafka):
    if advice := missing_extra("This test", "ner", LIBRARIES):
        lacking(advice)
    worker = line.start(roles=(), monitor={})
    cap_memory(pid := worker.process.pid)
    kafka.send(line.source, [chat("Yesterday Ingrid Solheim missed her dialysis.")])
    wait_for(lambda: worker.metric("guardrail_audited_records_total") == 1, "the audit")
    assert "onnxruntime" not in Path(f"/proc/{pid}/maps").read_text()
    assert peak_memory(pid) < MOST_BYTES


def test_both_checks_of_costly_records_fit_in_memory(line, kafka):
    layered = json.dumps({"note": "Some words. " * 500})
    for _ in range(6):
        layered = '["' + layered.replace("\\", "\\u005c").replace('"', "\\u0022") + '"]'
    records = [
        layered,
        json.dumps([1] * 450_000, separators=(",", ":")),
        json.dumps([f"%41{n:x}" for n in range(80_000)]),
        " ".join(f"%252525{n:x}" for n in range(70_000)),
    ]
    worker = line.start(roles=BOTH, monitor={"leakage": {"canary_rate": 1, "audit_rate": 1}})
    cap_memory(pid := worker.process.pid)
    kafka.send(line.source, [each.encode() for each in records])
    wait_for(lambda: worker.metric("guardrail_audited_records_total") == 4, "the audits", 120)
    assert worker.metric("guardrail_canaries_total")
    assert not worker.logged("MemoryError")
    assert peak_memory(pid) < MOST_BYTES

"""The main job on recorded conversations and real logs, with hostile records among them."""

import gzip
import json
from collections import Counter

import pytest

from guardrail import Guard
from tests.support import hostile
from tests.support.memory import MOST_BYTES, cap_memory, peak_memory
from tests.support.processes import wait_for

pytestmark = pytest.mark.kafka


def lines(path):
    with gzip.open(path) as file:
        return file.read().splitlines()


def requests(folder):
    """Yield what an application sent to get each of the assistant's turns."""
    for row in map(json.loads, lines(folder / "traffic" / "conversations.jsonl.gz")):
        tools = {"tools": row["tools"]} if row.get("tools") else {}
        for count, message in enumerate(row["messages"]):
            if message["role"] == "assistant":
                body = {"model": "m", "messages": row["messages"][:count], **tools}
                yield json.dumps(body).encode()


def log_lines(folder):
    for path in sorted(folder.glob("pii/logs_*.jsonl.gz")):
        yield from (json.loads(row)["text"].encode() for row in lines(path))
    for path in sorted(folder.glob("pii/unlabelled_*.gz")):
        yield from lines(path)


def send_mixed(kafka, topic, policy, values):
    """Return, for each offset, the action, the cause and the hash of what the sink must get."""
    guard, expected = Guard(policy), []

    def decided(some):
        return [(each.action, each.cause, hash(each.output)) for each in guard.check_many(some)]

    step = len(values) // len(hostile.RECORDS) + 1
    for index, record in enumerate(hostile.RECORDS):
        arguments = record.make()
        hostile.send(kafka, topic, arguments, record.copies)
        if record.cause:
            expected += [("unreadable", record.cause, None)] * record.copies
        else:
            expected += decided([arguments["value"]]) * record.copies
            assert expected[-1][0] != "unreadable", record.name
        kafka.send(topic, real := values[index * step : (index + 1) * step])
        expected += decided(real)
        assert "unreadable" not in {action for action, *_ in expected[-len(real) :]}
    return expected


def test_every_record_is_accounted_for_under_the_charts_memory_limit(kafka, line, shared_data):
    traffic = {"llm": list(requests(shared_data)), "logs": list(log_lines(shared_data))}
    assert len(traffic["llm"]) > 3000
    assert len(traffic["logs"]) > 20_000
    pipelines, expected = [], {}
    for name, values in traffic.items():
        source = f"{line.prefix}.{name}"
        pipelines.append({"name": name, "source": source, "sink": f"{source}.out", "policy": name})
        kafka.create(source, max_message_bytes=20 * hostile.MEGABYTE)
        expected[name] = send_mixed(kafka, source, name, values)

    # Every role runs, with its default settings.
    worker = line.start(pipelines=pipelines, roles=(), monitor={}, wait=False)
    cap_memory(worker.process.pid)

    def is_done():
        assert worker.process.poll() is None, worker.log
        committed = {name: kafka.committed(f"{line.prefix}.relay.{name}") for name in traffic}
        return committed == {name: len(each) for name, each in expected.items()}

    wait_for(is_done, "every record to be committed", 600)
    assert peak_memory(worker.process.pid) < MOST_BYTES
    assert worker.get("/healthz")[0] == 200
    assert not [each for each in worker.logged('"error"') if each["level"] == "error"]

    entries = [json.loads(each.value()) for each in kafka.scan(line.quarantine)]
    for name, records in expected.items():
        sink = kafka.scan(f"{line.prefix}.{name}.out")
        assert [hash(each.value()) for each in sink] == [
            output for action, _, output in records if action in ("pass", "flag")
        ]
        # A flagged record is in quarantine too if a turn was removed from it.
        withheld = [e for e in entries if e["pipeline"] == name and e["action"] != "flag"]
        assert [(e["source"]["offset"], e["action"], e["cause"]) for e in withheld] == [
            (offset, action, cause)
            for offset, (action, cause, _) in enumerate(records)
            if action in ("block", "unreadable")
        ]
        originals = kafka.scan(f"{line.prefix}.unreadable.{name}")
        assert [dict(each.headers())["guardrail-id"].decode() for each in originals] == [
            each["id"] for each in withheld if each["action"] == "unreadable"
        ]
        for action, count in Counter(action for action, *_ in records).items():
            assert worker.metric("guardrail_records_total", pipeline=name, action=action) == count

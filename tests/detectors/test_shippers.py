"""Records as log shippers write them: the message is masked, and nothing else changes."""

import json

import pytest

from guardrail import Guard

LINE = "card 4111111111111111 for ada@example.com from 203.0.113.9"
MASKED = "card [CREDIT_CARD] for [EMAIL] from [IP_ADDRESS]"
KUBERNETES = {
    "pod_name": "shop-6d4cf56db6-x7k2p",
    "pod_id": "41111111-1111-1111-8d02-202555014312",
    "container_name": "shop",
    "docker_id": "4111111111111111" * 4,
    "host": "node-10-0-3-7",
}
RECORDS = {
    "Fluent Bit": {
        "@timestamp": 1767225600.123456,
        "log": json.dumps({"msg": LINE, "ts": 1767225600123}) + "\n",
        "msg": LINE,
        "stream": "stdout",
        "kubernetes": KUBERNETES,
    },
    "Vector": {
        "message": LINE,
        "timestamp": "2026-01-01T00:00:00.411111111Z",
        "host": "web-1",
        "source_type": "file",
        "offset": 4111111111111111,
    },
    "Filebeat": {
        "@timestamp": "2026-01-01T00:00:00.000Z",
        "@metadata": {"beat": "filebeat", "type": "_doc", "version": "9.1.0"},
        "message": LINE,
        "log": {"offset": 2025550143, "file": {"path": "/var/log/shop.log", "inode": "219099999"}},
        "host": {"name": "web-1", "os": {"name": "Debian GNU/Linux", "kernel": "6.1.0-18"}},
        "agent": {"id": KUBERNETES["pod_id"], "name": "web-1", "version": "9.1.0.1"},
        "ecs": {"version": "8.0.0"},
    },
    "OTLP": {
        "resourceLogs": [
            {
                "resource": {
                    "attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]
                },
                "scopeLogs": [
                    {
                        "scope": {"name": "shop.orders", "version": "1.0.0.0"},
                        "logRecords": [
                            {
                                "timeUnixNano": "1767225600123456789",
                                "observedTimeUnixNano": "4111111111111111110",
                                "traceId": "4111111111111111" * 2,
                                "spanId": "4111111111111111",
                                "body": {"stringValue": LINE},
                            }
                        ],
                    }
                ],
            }
        ]
    },
}


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_ids_and_timestamps_are_kept(record):
    text = json.dumps(record)
    assert Guard("logs").mask(text) == text.replace(LINE, MASKED)

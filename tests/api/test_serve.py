"""The commands that serve the API, with a broker and without."""

import json
import signal
import uuid

import pytest

from guardrail.config.model import TopicSettings
from tests.api.server import ATTACK, CHECK, EMAIL, Server
from tests.support.processes import wait_for

HOSTILE = [{"role": "user", "content": f"I am {EMAIL}. {ATTACK}"}]


def reference(answer):
    return answer["blocked_reason"].rpartition("Reference: ")[2]


def found(kafka, topic, record_id):
    def look():
        records = map(json.loads, (each.value() for each in kafka.read(topic)))
        return [each for each in records if each["id"] == record_id]

    wait_for(lambda: topic in kafka.topics(), topic)
    return wait_for(look, f"a record in {topic}")[0]


@pytest.fixture
def topics():
    return TopicSettings(prefix=f"t{uuid.uuid4().hex[:8]}.")


def test_serve_reloads_logs_no_content_and_ends_cleanly(tmp_path):
    with Server(tmp_path, {"log_level": "debug"}) as server:
        assert server.wait_until_ready().check(EMAIL)["output"] == "[EMAIL]"
        server.post(CHECK, EMAIL.encode())
        server.post(CHECK, EMAIL.encode(), {"Content-Encoding": "gzip"})
        server.get(f"/{EMAIL}")

        server.configure({"policies": {"mine": {"pii": {"types": []}}}, "http": {"policy": "mine"}})
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.logged("policies reloaded"), "the reload")
        assert server.check(EMAIL)["output"] == EMAIL
        assert not server.logged("only after a restart")

        server.configure({"http": {"policy": "gone"}})
        wait_for(lambda: server.logged("configuration refused"), "the refusal")
        assert server.check(EMAIL)["output"] == EMAIL
        assert server.terminate() == 0
        assert "rosa" not in server.log


@pytest.mark.kafka
def test_calls_to_a_worker_reach_the_quarantine_the_samples_and_the_counts(kafka, tmp_path, topics):
    kafka.create(source := f"{topics.prefix}in")
    config = {
        "kafka": {"bootstrap_servers": kafka.address, "group": topics.prefix + "group"},
        "pipelines": [{"name": "main", "source": source}],
        "topics": {"prefix": topics.prefix, "partitions": 1},
        "pseudonym_secret": "only-for-the-tests",
        "monitor": {"review": {"pass_rate": 1}, "leakage": {"ner": False}},
    }
    with Server(tmp_path, config, "run") as server:
        server.wait_until_ready()
        answer = server.prompt(HOSTILE, request_data={"user_api_key_team_id": "team-rocket"})
        record = found(kafka, topics.quarantine, reference(answer))
        assert (record["pipeline"], record["action"]) == ("http.llm", "block")
        assert record["source"] is None
        assert record["tenant"] not in (None, "team-rocket")
        assert f"I am [EMAIL]. {ATTACK}" in json.dumps(record["record"])

        sample = found(kafka, topics.samples, server.check(f"Write to {EMAIL}.")["id"])
        assert "Write to [EMAIL]." in json.dumps(sample["record"])
        wait_for(
            lambda: any(each.key() == b"http.llm" for each in kafka.read(topics.audit)),
            "the counts",
        )
        assert "rosa" not in json.dumps([record, sample]) + server.log


@pytest.mark.kafka
def test_no_request_fails_for_want_of_the_broker_and_blocks_arrive_later(
    broker, kafka, tmp_path, topics
):
    written = (topics.quarantine, *topics.of_the_monitor)
    for topic in written:
        kafka.create(topic)
    broker.grant_least(topics.prefix, topics.quarantine, written)
    config = {"kafka": broker.through_proxy, "topics": {"prefix": topics.prefix}}

    def blocked_in_an_outage():
        with broker.proxy.cut():
            server.wait_until_ready()
            assert {server.check(EMAIL)["output"] for _ in range(50)} == {"[EMAIL]"}
            answer = server.prompt(HOSTILE)
            assert server.get("/readyz")[0] == 200
            return reference(answer)

    with Server(tmp_path, config) as server:
        for _ in ("before the first connection", "after it"):
            assert found(kafka, topics.quarantine, blocked_in_an_outage())["action"] == "block"

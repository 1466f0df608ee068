"""Each way to connect, against a broker that grants only the documented access rules."""

import asyncio
import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaConnectionError

from guardrail.config.model import KafkaSettings
from guardrail.kafka.connection import connection, diagnose
from tests.support.certificates import KEY_PASSWORD
from tests.support.processes import wait_for
from tests.support.secured_kafka import PASSWORD

pytestmark = pytest.mark.kafka

WRONG = "hunter2-hunter2"


def unsigned_token(seconds, user="worker"):
    """The kind that Kafka's built-in validator takes."""
    claims = {"sub": user, "iat": time.time() - 1, "exp": time.time() + seconds}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


@pytest.fixture
def issuer():
    """An OAuth server whose tokens last six seconds. Its `tokens` are those it gave out."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            basic = "Basic " + base64.b64encode(f"worker:{PASSWORD}".encode()).decode()
            expected = {"grant_type": ["client_credentials"], "scope": ["kafka"]}
            allowed = self.headers["Authorization"] == basic and form == expected
            self.send_response(200 if allowed else 401)
            self.end_headers()
            if allowed:
                server.tokens.append(token := unsigned_token(6))
                self.wfile.write(json.dumps({"access_token": token, "expires_in": 6}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.tokens = []
        server.sasl = {
            "mechanism": "OAUTHBEARER",
            "token_url": f"http://127.0.0.1:{server.server_port}/token",
            "username": "worker",
            "password": PASSWORD,
            "scope": "kafka",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def settings(broker, listener, sasl=None, **tls):
    return {
        "bootstrap_servers": broker.addresses[listener],
        "tls": {"ca_file": str(broker.certificates / "ca.pem"), **tls},
        **({"sasl": sasl} if sasl else {}),
    }


def identity(broker):
    folder = broker.certificates
    return {"cert_file": str(folder / "worker.pem"), "key_file": str(folder / "worker.key")}


@pytest.mark.parametrize(
    ("way", "codec"),
    [
        ("tls", "none"),
        ("mutual tls", "gzip"),
        ("PLAIN", "snappy"),
        ("SCRAM-SHA-256", "lz4"),
        ("SCRAM-SHA-512", "zstd"),
    ],
)
def test_records_of_every_codec_flow_and_no_secret_is_printed(
    broker, kafka, line, tmp_path, way, codec
):
    (tmp_path / "secret").write_text(PASSWORD + "\n")
    environment = {}
    if way == "tls":
        access = settings(broker, "TLS")
    elif way == "mutual tls":
        access = settings(broker, "MUTUAL", **identity(broker))
        environment["GUARDRAIL_KAFKA__TLS__KEY_PASSWORD"] = KEY_PASSWORD
    else:
        sasl = {"mechanism": way, "username": "worker", "password_file": "secret"}
        access = settings(broker, "SASL", sasl)
    line.create_topics()
    line.grant_least(broker)
    codecs = ("gzip", "snappy", "lz4", "zstd")
    for each in codecs:
        producer = kafka.producer(**{"compression.type": each})
        producer.produce(line.source, f"{each} a@example.com" + " and so on" * 1000)
        assert producer.flush(30) == 0
    worker = line.start(kafka={**access, "compression": codec}, process=environment)
    line.wait_for_commit(4)
    assert line.values() == [f"{each} [EMAIL]".encode() + b" and so on" * 1000 for each in codecs]
    stored = {batch.compression_type for batch in broker.batches(line.sink)}
    assert stored == {("none", *codecs).index(codec)}
    printed = worker.log + worker.get("/metrics")[1]
    assert PASSWORD not in printed
    assert KEY_PASSWORD not in printed


@pytest.mark.parametrize("delivery", ["at_least_once", "exactly_once"])
def test_the_worker_outlives_its_tokens(broker, kafka, line, issuer, delivery):
    line.create_topics()
    line.grant_least(broker, delivery == "exactly_once")
    access = {**settings(broker, "SASL", issuer.sasl), "delivery": delivery}
    worker = line.start(kafka=access)
    producer, sent = kafka.producer(), []
    first_tokens_expire = time.monotonic() + 7

    def send_one():
        sent.append(b"n%d" % len(sent))
        producer.produce(line.source, sent[-1])
        return time.monotonic() > first_tokens_expire

    issued = len(issuer.tokens)
    wait_for(send_one, "the tokens to expire")
    assert producer.flush(30) == 0
    line.wait_for_commit(len(sent))
    arrived = line.values()
    assert (arrived if delivery == "exactly_once" else list(dict.fromkeys(arrived))) == sent
    assert len(issuer.tokens) > issued
    assert not [secret for secret in (PASSWORD, *issuer.tokens) if secret in worker.log]


def test_a_token_file_is_read_again_for_each_connection(broker, tmp_path):
    token = tmp_path / "token"
    sasl = {"mechanism": "oauthbearer", "token_file": str(token)}
    arguments = connection(KafkaSettings.model_validate(settings(broker, "SASL", sasl)))

    async def brokers():
        client = AIOKafkaClient(**arguments)
        try:
            await client.bootstrap()
            return [f"{each.host}:{each.port}" for each in client.cluster.brokers()]
        finally:
            await client.close()

    with pytest.raises(KafkaConnectionError):
        asyncio.run(brokers())
    token.write_text(unsigned_token(600) + "\n")
    assert asyncio.run(brokers()) == [broker.addresses["SASL"]]


def test_each_mistake_is_named_without_its_secret(broker, issuer, tmp_path):
    def plain(mechanism="PLAIN", **password):
        return {"mechanism": mechanism, "username": "worker", **password}

    secured = settings(broker, "SASL")
    by_name = broker.addresses["TLS"].replace("127.0.0.1", "localhost")
    mistakes = [
        ({**secured, "sasl": plain(password=WRONG)}, "refused the credentials"),
        ({**secured, "sasl": plain("SCRAM-SHA-512", password=WRONG)}, "refused the credentials"),
        ({**secured, "sasl": plain(password_file=WRONG)}, "password_file: the file can't be read"),
        ({**secured, "sasl": {**issuer.sasl, "password": WRONG}}, "no token (it answered with st"),
        ({**secured, "sasl": {"mechanism": "OAUTHBEARER", "token": WRONG}}, "refused the cred"),
        (secured, "kafka.tls and kafka.sasl suit it"),
        ({**secured, "tls": "false"}, "kafka.tls and kafka.sasl suit it"),
        ({**secured, "tls": None}, "is not trusted"),
        ({**settings(broker, "TLS"), "bootstrap_servers": by_name}, "Hostname mismatch"),
        (settings(broker, "TLS", ca_file=str(tmp_path / "none")), "ca_file: can't be read"),
        (settings(broker, "MUTUAL"), "kafka.tls and kafka.sasl suit it"),
        (settings(broker, "MUTUAL", **identity(broker)), "or the wrong key_password"),
        (settings(broker, "MUTUAL", **identity(broker), key_password=WRONG), "wrong key_password"),
        ({**broker.through_proxy, "sasl": plain("SCRAM-SHA-256", password=WRONG)}, "not offer"),
    ]
    for given, expected in mistakes:
        message = asyncio.run(diagnose(KafkaSettings.model_validate(given)))
        assert expected in message
        assert WRONG not in message


def test_a_refused_token_is_one_line_and_exit_code_2(broker, line):
    sasl = {"mechanism": "OAUTHBEARER", "token": WRONG}
    worker = line.start(kafka=settings(broker, "SASL", sasl), wait=False)
    assert worker.process.wait(60) == 2
    address = broker.addresses["SASL"]
    assert worker.log == f"Error: {address} refused the credentials; check kafka.sasl\n"

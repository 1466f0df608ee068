"""A request that is not valid HTTP is refused on every listener, and none of it is repeated."""

import json
import socket
from contextlib import closing, suppress

import psutil
import pytest

from tests.api.server import CHECK, EMAIL, PLAYGROUND, Server

HEAD = "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
CHUNKED = HEAD + "Transfer-Encoding: chunked\r\n\r\n"
BROKEN = {
    "no request line": "{private}\r\n\r\n",
    "method": "{private} {path} HTTP/1.1\r\n\r\n",
    "target": "GET {path} {private} HTTP/1.1\r\n\r\n",
    "authority": "GET http://[{private}/ HTTP/1.1\r\n\r\n",
    "port": "GET http://localhost:{private}:x/ HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "version": "GET {path} {private}\r\n\r\n",
    "long target": "GET /" + "{private}" * 500 + " HTTP/1.1\r\n\r\n",
    "header": HEAD + "{private}\r\n\r\n",
    "header's value": HEAD + "X-User: {private}\0\r\n\r\n",
    "long header": HEAD + "X-User: " + "{private}" * 500 + "\r\n\r\n",
    "length": HEAD + "Content-Length: {private}\r\n\r\n",
    "two framings": HEAD + "Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n{private}",
    "transfer coding": HEAD + "Transfer-Encoding: {private}\r\n\r\n",
    "body that is not chunked": CHUNKED + "{private}\r\n",
    "chunk past its size": CHUNKED + "1\r\n{private}\r\n0\r\n\r\n",
    "trailer": CHUNKED + "0\r\n{private}\r\n\r\n",
    "body past its length": HEAD + "Content-Length: 1\r\n\r\n {private}\r\n\r\n",
    "expectation": HEAD + "Connection: close\r\nExpect: {private}\r\nContent-Length: 0\r\n\r\n",
}
PARSERS = {"C": {}, "Python": {"AIOHTTP_NO_EXTENSIONS": "1"}}


def exchange(port, first, then=None):
    """All that the server says until it hangs up. `then` is sent once it has said something."""
    said = b""
    with closing(socket.create_connection(("127.0.0.1", port), 60)) as connection:
        connection.sendall(first.encode())
        if then:
            said = connection.recv(65536)
            connection.sendall(then.encode())
        with suppress(ConnectionResetError):
            while more := connection.recv(65536):
                said += more
    return said.decode()


def assert_refused(said):
    assert "rosa" not in said.lower()
    assert json.loads(said.rpartition("\r\n\r\n")[2])["error"]["cause"].startswith("broken_")


@pytest.fixture(scope="module", params=PARSERS)
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with Server(folder, {"log_level": "debug"}, **PARSERS[request.param]) as running:
        yield running.wait_until_ready()


@pytest.mark.parametrize("fault", BROKEN)
def test_broken_http_is_quoted_in_no_answer_and_no_log(server, fault):
    for path in (CHECK, PLAYGROUND, "/metrics"):
        assert_refused(exchange(server.port, BROKEN[fault].format(path=path, private=EMAIL)))
    assert server.check(EMAIL)["output"] == "[EMAIL]"
    assert "rosa" not in server.log.lower()
    assert not server.logged('"error",')


@pytest.mark.parametrize("path", [CHECK, PLAYGROUND])
def test_framing_that_breaks_while_a_route_reads_is_refused_too(server, path):
    head = HEAD.format(path=path) + "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
    assert_refused(exchange(server.port, head, f"1\r\n{{\r\n{EMAIL}\r\n"))
    assert "rosa" not in server.log


@pytest.mark.kafka
def test_the_listeners_of_several_workers_quote_nothing(kafka, tmp_path):
    kafka.create(source := f"{tmp_path.name}.in")
    config = {
        "kafka": {"bootstrap_servers": kafka.address, "group": tmp_path.name},
        "pipelines": [{"name": "main", "source": source}],
        "topics": {"prefix": f"{tmp_path.name}.", "partitions": 1},
        "log_level": "debug",
    }
    with Server(tmp_path, config, "run", "--role=relay", "--workers=2") as server:
        front = psutil.Process(server.wait_until_ready().process.pid)
        ports = {
            each.laddr.port
            for process in (front, *front.children(recursive=True))
            for each in process.net_connections()
            if each.status == psutil.CONN_LISTEN
        }
        assert len(ports) == 3
        for port in ports:
            for request in BROKEN.values():
                assert_refused(exchange(port, request.format(path="/healthz", private=EMAIL)))
        assert server.terminate() == 0
        assert "rosa" not in server.log.lower()

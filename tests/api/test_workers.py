"""`guardrail serve --workers N`."""

import signal
import socket

import pytest

from tests.api.server import CHECK, EMAIL, PLAYGROUND, Server
from tests.support.processes import wait_for
from tests.worker.test_workers import children, have_ended


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("serve"), {}, "serve", "--workers", "2") as started:
        yield started.wait_until_ready()


def requests_taken(worker, public_port):
    (private,) = {it.laddr.port for it in worker.net_connections() if it.status == "LISTEN"} - {
        public_port
    }
    view = Server.__new__(Server)
    view._port = private
    return view.metric("guardrail_http_requests_total", route=CHECK)


def test_every_worker_takes_calls_and_one_page_counts_them_all(server):
    assert {server.check(f"Write to {EMAIL}")["output"] for _ in range(60)} == {"Write to [EMAIL]"}
    taken = [requests_taken(each, server.port) for each in children(server)]
    assert min(taken) > 0
    assert sum(taken) == server.records(action="pass") == 60
    assert server.metric("guardrail_policy_info", pipeline="http.llm") == 1


def test_a_stream_is_followed_by_one_worker_whichever_takes_its_calls(server):
    before = server.metric("guardrail_pii_masked_total", type="EMAIL")
    text = f"Sure, {EMAIL} is the address. " + "More words follow. " * 5
    for stream in range(4):
        for end in range(40, len(text), 10):
            answer = server.reply(text[:end], litellm_call_id=f"call{stream}")
            assert answer["texts"] == [text[:end].replace(EMAIL, "[EMAIL]")]

    def counted():
        return server.metric("guardrail_pii_masked_total", type="EMAIL") - before

    wait_for(lambda: counted() >= 4, "the streams to be counted")
    assert counted() == 4


def test_the_console_keeps_its_access_rules(server):
    assert "<title>" in server.get("/console/")[1]
    assert server.get("/nothing")[0] == 404
    trial, headers = {"text": EMAIL, "policy": "llm"}, {"Content-Type": "application/json"}
    status, answer = server.post(PLAYGROUND, trial, headers)
    assert (status, "[EMAIL]" in str(answer)) == (200, True)
    assert server.post(PLAYGROUND, trial, {**headers, "Host": "evil.example"})[0] == 403


def test_a_port_that_another_server_shares_is_refused(server, tmp_path):
    with Server(tmp_path, {}, "serve", "--workers", "2", "--port", str(server.port)) as second:
        assert second.process.wait(60) == 2
        assert "can't listen on" in second.log


def test_all_reload_and_end_together(tmp_path):
    with Server(tmp_path, {}, "serve", "--workers", "2") as server:
        workers = children(server.wait_until_ready())
        server.configure({"policies": {"llm": {"pii": {"allow": [EMAIL]}}}})
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.metric("guardrail_reloads_total") >= 2, "both to reload")
        assert {server.check(EMAIL)["output"] for _ in range(20)} == {EMAIL}
        assert server.terminate() == 0
        assert have_ended(workers)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", server.port))

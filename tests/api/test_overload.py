"""Who waits for whom when there is too much to do, and what becomes of work that nobody awaits."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from guardrail.engine.engine import Engine
from tests.api.server import BATCH, CHECK, EMAIL, LITELLM, PLAYGROUND
from tests.support.processes import wait_for

JSON = {"Content-Type": "application/json"}
LARGE = "held " + "word " * 200_000
BODIES = {
    CHECK: lambda text: {"input": text},
    BATCH: lambda text: {"inputs": [text]},
    LITELLM: lambda text: {"input_type": "request", "texts": [text]},
    PLAYGROUND: lambda text: {"text": text, "policy": "llm"},
}


class Hold:
    """A text that says "held" is not inspected until `released` is set."""

    def __init__(self):
        self.entered, self.released = [], threading.Event()

    def around(self, check):
        def held(guard, payloads, **options):
            if "held " in (start := str(payloads)[:100]):
                self.entered.append(start)
                self.released.wait(60)
            return check(guard, payloads, **options)

        return held

    def wait_for_first(self):
        wait_for(lambda: self.entered, "the first request to be inspected")


@pytest.fixture
def hold(monkeypatch):
    hold = Hold()
    monkeypatch.setattr(Engine, "check_many", hold.around(Engine.check_many))
    yield hold
    hold.released.set()


@pytest.fixture
def patient(serve):
    return serve(http={"limits": {"queue_seconds": 600}})


def sent(api, path, body):
    """A connection on which the request is under way."""
    connection = HTTPConnection("127.0.0.1", api.port, timeout=60)
    connection.request("POST", path, json.dumps(body), JSON)
    return closing(connection)


def refusal_of(api, path, body):
    with sent(api, path, body) as connection:
        response = connection.getresponse()
        cause = json.loads(response.read())["error"]["cause"]
        return response.status, cause, response.getheader("Retry-After")


def answered(api, **labels):
    return api.metric("guardrail_http_requests_total", **labels)


@pytest.mark.parametrize("path", BODIES)
def test_callers_who_hung_up_hold_up_nobody_and_their_work_is_dropped(patient, hold, path):
    with sent(patient, path, BODIES[path](LARGE)):
        hold.wait_for_first()
    for _ in range(7):
        with sent(patient, path, BODIES[path](LARGE)):
            pass
    wait_for(lambda: answered(patient, route=path) == 7, "the waiting requests to be dropped")
    for text in (EMAIL, EMAIL + " word" * 20_000):
        assert patient.check(text)["masked"] == {"EMAIL": 1}
    hold.released.set()
    wait_for(lambda: answered(patient, route=path, code="200"), "the first to end")
    assert patient.check("word " * 200_000)["action"] == "pass"
    assert len(hold.entered) == 1


def test_work_that_has_begun_stays_counted_when_its_caller_is_gone(serve, hold):
    api = serve(http={"limits": {"concurrent_requests": 1}})
    with sent(api, CHECK, {"input": LARGE}):
        hold.wait_for_first()
    assert refusal_of(api, CHECK, {"input": "Hello."}) == (429, "busy", "1")
    hold.released.set()
    wait_for(lambda: api.post(CHECK, {"input": "Hello."})[0] == 200, "its place")


@pytest.mark.parametrize("path", BODIES)
def test_a_request_whose_turn_does_not_come_is_refused(serve, hold, path):
    api = serve(http={"limits": {"queue_seconds": 0.3}})
    with sent(api, CHECK, {"input": LARGE}) as first:
        hold.wait_for_first()
        assert refusal_of(api, path, BODIES[path](LARGE)) == (429, "busy", "1")
        hold.released.set()
        assert first.getresponse().status == 200
    assert api.records() == 1


def test_a_long_batch_ends_with_its_caller(patient, hold):
    with sent(patient, BATCH, {"inputs": [LARGE] * 5}):
        hold.wait_for_first()
    assert patient.check(EMAIL)["output"] == "[EMAIL]"
    hold.released.set()
    wait_for(lambda: answered(patient, code="499"), "the batch to be dropped")
    assert len(hold.entered) == 1


def test_a_conversation_passes_a_long_batch(patient, hold):
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(patient.ask, BATCH, inputs=[LARGE] * 10)
        hold.wait_for_first()
        with sent(patient, CHECK, {"input": "held by another " + LARGE}) as other:
            hold.released.set()
            assert other.getresponse().status == 200
        assert [each["output"] for each in batch.result()["results"]] == [LARGE] * 10
    assert "another" in str(hold.entered[:-1])


def test_a_batch_in_slices_is_answered_whole_and_in_order(api):
    inputs = [f"{n} {EMAIL} " + "word " * 4000 for n in range(60)]
    inputs[7], inputs[30] = {"to": EMAIL}, "word " * 300_000
    results = api.ask(BATCH, inputs=inputs)["results"]
    assert [each["output"] for each in results] == [api.check(each)["output"] for each in inputs]
    assert api.records() == 2 * len(inputs)

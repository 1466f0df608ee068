"""While the user's scorer is down, callers are told to try again, and nothing is decided."""

import threading

import pytest

from tests.api.server import EMAIL
from tests.api.test_overload import BODIES, JSON, refusal_of

_is_down = threading.Event()


def scorer(text, _channel):
    if _is_down.is_set():
        raise ConnectionError(text)
    return 0


@pytest.mark.parametrize("path", BODIES)
def test_an_outage_is_a_503_and_no_decision(serve, path):
    api = serve(policies={"llm": {"injection": {"scorer": f"{__name__}:scorer"}}})
    body = BODIES[path](f"Write to {EMAIL}.")
    _is_down.set()
    try:
        assert refusal_of(api, path, body) == (503, "scorer_unavailable", "1")
    finally:
        _is_down.clear()
    # Only what is counted as a record goes on to the quarantine.
    assert api.records() == 0
    status, answer = api.post(path, body, JSON)
    assert status == 200
    assert "Write to [EMAIL]." in str(answer)

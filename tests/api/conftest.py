from contextlib import ExitStack

import pytest

from tests.api.server import ThreadedServer


@pytest.fixture
def serve():
    """Starts a server with the given sections of a configuration."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(ThreadedServer(**settings))


@pytest.fixture
def api(serve):
    return serve()

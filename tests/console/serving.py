"""The console in this process. It listens on loopback, whatever `http.host` says."""

from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from guardrail.api.policies import Policies
from guardrail.api.scheduling import Scheduler
from guardrail.config.validation import validate
from guardrail.console.routes import mount
from guardrail.worker.metrics import new_registry


@asynccontextmanager
async def console_client(metrics="", **settings):
    async def metrics_page():
        return metrics

    app = web.Application()
    config = validate(settings)
    policies, scheduler = Policies(config, new_registry(), ()), Scheduler(5)
    mount(app, config, metrics_page, policies, scheduler)
    async with TestClient(TestServer(app, host="127.0.0.1")) as client:
        yield client


async def ask(client, route, body=None):
    """The status and the answer."""
    method = "GET" if body is None else "POST"
    async with client.request(method, f"/console/api/{route}", json=body) as response:
        return response.status, await response.json()

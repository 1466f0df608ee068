"""/metrics, /healthz and /readyz."""

import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import disable_created_metrics
from prometheus_client.aiohttp import make_aiohttp_handler

from guardrail.config.http import HttpSettings
from guardrail.stream.errors import StartupError

if TYPE_CHECKING:
    from guardrail.stream.worker import Worker

Problems = Callable[[], Awaitable[list[str]]]


class Endpoints(NamedTuple):
    metrics: Handler
    unhealthy: Problems
    unready: Problems


def endpoints_of(worker: "Worker") -> Endpoints:
    async def unhealthy() -> list[str]:
        return worker.unhealthy()

    async def unready() -> list[str]:
        return worker.unready()

    disable_created_metrics()  # type: ignore[no-untyped-call]
    return Endpoints(make_aiohttp_handler(worker.metrics.registry), unhealthy, unready)


@asynccontextmanager
async def serving(endpoints: Endpoints, at: HttpSettings | socket.socket) -> AsyncIterator[str]:
    """Yields the server's URL."""
    app = web.Application()
    app.router.add_get("/metrics", endpoints.metrics)
    app.router.add_get("/healthz", _status(endpoints.unhealthy))
    app.router.add_get("/readyz", _status(endpoints.unready))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if isinstance(at, HttpSettings):
            await _listen(runner, at)
        else:
            await web.SockSite(runner, at).start()
        host, port, *_ = runner.addresses[0]
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: HttpSettings) -> None:
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise StartupError(
            f"can't listen on {settings.host}:{settings.port} ({why}); set http.host and http.port"
        ) from None


def _status(problems: Problems) -> Handler:
    async def handle(_request: web.Request) -> web.Response:
        found = await problems()
        return web.Response(status=503 if found else 200, text="\n".join(found or ["ok"]) + "\n")

    return handle

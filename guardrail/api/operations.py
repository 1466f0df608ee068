"""/metrics, /healthz and /readyz."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from typing import NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import disable_created_metrics, generate_latest
from prometheus_client.aiohttp import make_aiohttp_handler

from guardrail.api.connections import Connections
from guardrail.config.http import HttpSettings
from guardrail.kafka.errors import StartupError
from guardrail.telemetry.registry import Registry

# For the requests in hand. aiohttp may wait this long twice.
_DRAIN_SECONDS = 2
# Connections that wait to be accepted. A gateway opens one for each call that it has in flight.
_BACKLOG = 1024

Problems = Callable[[], Awaitable[list[str]]]


class Endpoints(NamedTuple):
    """These answer /metrics, /healthz and /readyz."""

    metrics: Handler
    # The text of /metrics.
    metrics_page: Callable[[], Awaitable[str]]
    unhealthy: Problems
    unready: Problems


def endpoints_of(
    registry: Registry,
    unhealthy: Callable[[], list[str]] = list,
    unready: Callable[[], list[str]] = list,
) -> Endpoints:
    """Those of one process."""

    async def page() -> str:
        return generate_latest(registry).decode()

    async def why_unhealthy() -> list[str]:
        return unhealthy()

    async def why_unready() -> list[str]:
        return unready()

    disable_created_metrics()  # type: ignore[no-untyped-call]
    return Endpoints(make_aiohttp_handler(registry), page, why_unhealthy, why_unready)


def operations_application(endpoints: Endpoints) -> web.Application:
    app = web.Application()
    app.router.add_get("/metrics", endpoints.metrics)
    app.router.add_get("/healthz", _status(endpoints.unhealthy))
    app.router.add_get("/readyz", _status(endpoints.unready))
    return app


@asynccontextmanager
async def serving(
    app: web.Application, at: HttpSettings | socket.socket, shares_port: bool = False
) -> AsyncIterator[str]:
    """Yields the server's URL. If it `shares_port`, other processes may listen there too."""
    runner = web.AppRunner(app, shutdown_timeout=_DRAIN_SECONDS)
    await runner.setup()
    try:
        assert runner.server
        if isinstance(at, socket.socket):
            loop, connections = asyncio.get_running_loop(), Connections(runner.server)
            listener = await loop.create_server(connections, sock=at, backlog=_BACKLOG)
        else:
            connections = Connections(runner.server, at.limits.concurrent_requests)
            listener = await listen(connections, at, shares_port)
        with closing(listener):
            yield url_of(listener)
    finally:
        await runner.cleanup()


def url_of(listener: asyncio.Server) -> str:
    host, port, *_ = listener.sockets[0].getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def listen(
    protocols: Callable[[], asyncio.BaseProtocol], at: HttpSettings, shares_port: bool = False
) -> asyncio.Server:
    """Raises `StartupError` if the address is not to be had."""
    try:
        return await asyncio.get_running_loop().create_server(
            protocols, at.host, at.port, backlog=_BACKLOG, reuse_port=shares_port or None
        )
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise StartupError(
            f"can't listen on {at.host}:{at.port} ({why}); set http.host and http.port"
        ) from None


def _status(problems: Problems) -> Handler:
    async def handle(_request: web.Request) -> web.Response:
        found = await problems()
        return web.Response(status=503 if found else 200, text="\n".join(found or ["ok"]) + "\n")

    return handle

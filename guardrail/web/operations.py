"""/metrics, /healthz and /readyz."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import disable_created_metrics
from prometheus_client.aiohttp import make_aiohttp_handler

from guardrail.config.model import HttpSettings
from guardrail.stream.cluster import StartupError
from guardrail.stream.worker import Worker


@asynccontextmanager
async def serving(worker: Worker, settings: HttpSettings) -> AsyncIterator[str]:
    """Yields the server's URL."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler(worker.metrics.registry))
    app.router.add_get("/healthz", _status(worker.unhealthy))
    app.router.add_get("/readyz", _status(worker.unready))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
            raise StartupError(
                f"can't listen on {settings.host}:{settings.port} ({why});"
                " set http.host and http.port"
            ) from None
        host, port, *_ = runner.addresses[0]
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()


def _status(problems: Callable[[], list[str]]) -> Handler:
    async def handle(_request: web.Request) -> web.Response:
        found = problems()
        return web.Response(status=503 if found else 200, text="\n".join(found or ["ok"]) + "\n")

    return handle

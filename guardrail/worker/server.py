"""Everything that is served on the configured port."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from guardrail import console
from guardrail.api.metrics import RequestMetrics
from guardrail.api.operations import Endpoints, operations_application, serving
from guardrail.api.routes import Api
from guardrail.config.model import Config


def public_application(config: Config, endpoints: Endpoints, api: Api) -> web.Application:
    app = operations_application(endpoints)
    requests = RequestMetrics(api.metrics.registry)
    app.middlewares.append(_counting(requests))
    app.add_routes(routes := api.routes())
    console.mount(app, config, endpoints.metrics_page, api.policies, api.scheduler)
    for route in routes:
        for code in (200, 429, 500):
            requests.declare(route.path, code)
    return app


@asynccontextmanager
async def serving_publicly(config: Config, endpoints: Endpoints, api: Api) -> AsyncIterator[str]:
    """Yields the server's URL."""
    app = public_application(config, endpoints, api)
    async with api.running(), serving(app, config.http) as url:
        yield url


def _counting(requests: RequestMetrics) -> Middleware:
    @web.middleware
    async def count(request: web.Request, handler: Handler) -> web.StreamResponse:
        started, code = time.perf_counter(), 500
        try:
            response = await handler(request)
            code = response.status
            return response
        except web.HTTPException as error:
            code = error.status
            raise
        finally:
            resource = request.match_info.route.resource
            route = resource.canonical if resource else "other"
            requests.count(route, code, time.perf_counter() - started)

    return count

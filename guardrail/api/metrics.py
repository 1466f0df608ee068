"""The metrics of the HTTP server. A route is its declared pattern, never a request's own path."""

import time
from functools import cache

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import Counter, Histogram

from guardrail.telemetry.registry import Registry

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class RequestMetrics:
    """It counts and times every request, whatever its answer."""

    def __init__(self, registry: Registry) -> None:
        meaning = "HTTP requests that were answered."
        self._requests = registry.counter("http_requests", meaning, route=(), code=())
        meaning = "Time from a request's headers until its answer is ready."
        self._seconds = registry.histogram("http_request_seconds", meaning, _BUCKETS, route=())
        # Looking up labels costs more than counting.
        self._series = cache(self.declare)

    def declare(self, route: str, code: int) -> tuple[Counter, Histogram]:
        return self._requests.labels(route, code), self._seconds.labels(route)

    @web.middleware
    async def count(self, request: web.Request, handler: Handler) -> web.StreamResponse:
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
            requests, durations = self._series(resource.canonical if resource else "other", code)
            requests.inc()
            durations.observe(time.perf_counter() - started)

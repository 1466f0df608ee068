"""The metrics of the HTTP server. A route is its declared pattern, never a request's own path."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class RequestMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._requests = Counter(
            "guardrail_http_requests_total",
            "HTTP requests that were answered.",
            ["route", "code"],
            registry=registry,
        )
        self._seconds = Histogram(
            "guardrail_http_request_seconds",
            "Time from a request's headers until its answer is ready.",
            ["route"],
            buckets=_BUCKETS,
            registry=registry,
        )
        # Looking up labels costs more than counting.
        self._series = cache(self.declare)

    def declare(self, route: str, code: int) -> tuple[Counter, Histogram]:
        return self._requests.labels(route, code), self._seconds.labels(route)

    def count(self, route: str, code: int, seconds: float) -> None:
        requests, durations = self._series(route, code)
        requests.inc()
        durations.observe(seconds)

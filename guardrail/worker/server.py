"""This module puts together everything that is served on the configured port."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import product

from aiohttp import web

from guardrail.api.metrics import RequestMetrics
from guardrail.api.operations import Endpoints, operations_application, serving
from guardrail.api.routes import Api
from guardrail.config.model import Config
from guardrail.console.routes import mount
from guardrail.telemetry.registry import Registry


class Server:
    """It serves the API and the console. With no `kafka` section, it loads no Kafka client."""

    def __init__(self, config: Config, registry: Registry, preloaded: Iterable[str] = ()) -> None:
        self._config, self._registry, self._reporter = config, registry, None
        if config.kafka:
            from guardrail.worker.reporter import KafkaReporter

            self._reporter = KafkaReporter(config, registry)
        self.api = Api(config, registry, preloaded, self._reporter)

    def application(self, endpoints: Endpoints) -> web.Application:
        app, requests = operations_application(endpoints), RequestMetrics(self._registry)
        app.middlewares.append(requests.count)
        app.add_routes(routes := self.api.routes())
        mount(app, self._config, endpoints.metrics_page, self.api.policies, self.api.scheduler)
        for route, code in product(routes, (200, 429, 500)):
            requests.declare(route.path, code)
        return app

    @asynccontextmanager
    async def running(self, endpoints: Endpoints) -> AsyncIterator[str]:
        """Yield the server's URL."""
        reporting = self._reporter.running() if self._reporter else AsyncExitStack()
        app = self.application(endpoints)
        async with reporting, self.api.running(), serving(app, self._config.http) as url:
            yield url

"""This module adds the console's routes to a server."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from guardrail.api.policies import Policies
from guardrail.api.scheduling import Scheduler
from guardrail.config.model import Config
from guardrail.console import files
from guardrail.console.auth import ConsoleAuth
from guardrail.console.cache import ReviewIndexCache
from guardrail.console.overview import Overview
from guardrail.console.playground import Playground
from guardrail.console.queue import ReviewQueue


def mount(
    app: web.Application,
    config: Config,
    metrics_page: Callable[[], Awaitable[str]],
    policies: Policies,
    scheduler: Scheduler,
) -> None:
    """Add / and /console/. The playground shares the API's `policies` and `scheduler`."""
    playground = Playground(policies, scheduler)
    auth, cache = ConsoleAuth(config.http), ReviewIndexCache(config)
    overview = Overview(config, metrics_page, cache, policies)
    queue = ReviewQueue(config, cache)
    app.add_routes(
        [
            web.get("/", auth.page(files.entrance)),
            web.get("/console", auth.page(files.entrance)),
            web.get("/console/", auth.page(files.static)),
            web.get("/console/static/{name}", auth.page(files.static)),
            web.get("/console/api/status", auth.data(overview.status)),
            web.get("/console/api/quality", auth.data(overview.quality)),
            # Posted, so that a search or a tenant's name is in no proxy's log.
            web.post("/console/api/search", auth.data(queue.search)),
            web.post("/console/api/item", auth.data(queue.item)),
            web.post("/console/api/verdicts", auth.data(queue.decide)),
            web.post("/console/api/playground", auth.data_with_request(playground.check)),
        ]
    )
    app.on_cleanup.append(lambda _: cache.close())

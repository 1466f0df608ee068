"""The reviewers' console. Its routes under /console/api/ serve its own pages, and may change."""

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
from guardrail.pipeline.metrics import Metrics

__all__ = ["mount"]


def mount(
    app: web.Application,
    config: Config,
    metrics_page: Callable[[], Awaitable[str]],
    policies: Policies | None = None,
    scheduler: Scheduler | None = None,
) -> None:
    """Add / and /console/. The playground shares the API's `policies` and `scheduler` if given."""
    policies = policies or Policies(config, Metrics(), ())
    playground = Playground(policies, scheduler or Scheduler(config.http.limits.queue_seconds))
    gate, mirror = ConsoleAuth(config.http), ReviewIndexCache(config)
    overview = Overview(config, metrics_page, mirror, policies)
    queue = ReviewQueue(config, mirror)
    app.add_routes(
        [
            web.get("/", gate.page(files.entrance)),
            web.get("/console", gate.page(files.entrance)),
            web.get("/console/", gate.page(files.static)),
            web.get("/console/static/{name}", gate.page(files.static)),
            web.get("/console/api/status", gate.data(overview.status)),
            web.get("/console/api/quality", gate.data(overview.quality)),
            # Posted, so that a search or a tenant's name is in no proxy's log.
            web.post("/console/api/search", gate.data(queue.search)),
            web.post("/console/api/item", gate.data(queue.item)),
            web.post("/console/api/verdicts", gate.data(queue.decide)),
            web.post("/console/api/playground", gate.data_with_request(playground.check)),
        ]
    )
    app.on_cleanup.append(lambda _: mirror.close())

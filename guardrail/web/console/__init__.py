"""The reviewers' console. Its routes under /console/api/ serve its own pages, and may change."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from guardrail.config.model import Config
from guardrail.monitoring.metrics import Metrics
from guardrail.web.console import files
from guardrail.web.console.gate import Gate
from guardrail.web.console.mirror import Mirror
from guardrail.web.console.overview import Overview
from guardrail.web.console.playground import Playground
from guardrail.web.console.queue import Queue
from guardrail.web.policies import Policies
from guardrail.web.scheduling import Scheduler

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
    gate, mirror = Gate(config.http), Mirror(config)
    overview = Overview(config, metrics_page, mirror, policies)
    queue = Queue(config, mirror)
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

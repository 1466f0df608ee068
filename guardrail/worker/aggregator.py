"""One set of endpoints in front of several worker processes."""

import asyncio

from aiohttp import ClientError, ClientSession, ClientTimeout, web

from guardrail.api.operations import Endpoints, endpoints_of
from guardrail.telemetry.merging import merge
from guardrail.telemetry.registry import Registry

_TIMEOUT = ClientTimeout(total=5)
_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class WorkerAggregator:
    """It adds the workers' metrics to those in `registry`, and asks each for its health."""

    def __init__(self, size: int, session: ClientSession, registry: Registry) -> None:
        self._own, self._not_additive = endpoints_of(registry), registry.not_additive
        self._size = size
        self._session = session
        # The last page of each worker. If a slow one were left out, counters would seem to reset.
        self._pages: dict[str, str] = {}
        self._scraping = asyncio.Lock()
        self.urls: list[str] = []
        self.endpoints = Endpoints(self._metrics, self._page, self._unhealthy, self._unready)

    async def has_started(self, url: str) -> bool:
        return await self._get(f"{url}/readyz") not in (None, "starting\n")

    async def _metrics(self, _request: web.Request) -> web.Response:
        page = await self._page()
        return web.Response(body=page.encode(), headers={"Content-Type": _CONTENT_TYPE})

    async def _page(self) -> str:
        async with self._scraping:
            for url, page in await self._ask_all("/metrics"):
                if page is not None:
                    self._pages[url] = page
        pages = [*self._pages.values(), await self._own.metrics_page()]
        # Parsing takes milliseconds for each worker, and the API shares this loop.
        return (await asyncio.to_thread(merge, pages, self._not_additive)).decode()

    async def _unhealthy(self) -> list[str]:
        return await self._problems("/healthz")

    async def _unready(self) -> list[str]:
        return ["starting"] if len(self.urls) < self._size else await self._problems("/readyz")

    async def _problems(self, path: str) -> list[str]:
        return [
            f"worker {number}: {line}"
            for number, (_, answer) in enumerate(await self._ask_all(path), 1)
            for line in (answer or "does not answer").splitlines()
            if line != "ok"
        ]

    async def _ask_all(self, path: str) -> list[tuple[str, str | None]]:
        urls = list(self.urls)
        answers = await asyncio.gather(*(self._get(url + path) for url in urls))
        return list(zip(urls, answers, strict=True))

    async def _get(self, url: str) -> str | None:
        try:
            async with self._session.get(url, timeout=_TIMEOUT) as response:
                return await response.text()
        except (ClientError, OSError):
            return None

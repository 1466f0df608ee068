"""Count each call once, and tell the broker of it if there is one."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from guardrail.api.litellm.corrections import Outcome
from guardrail.api.litellm.response import LiteLlmResponse
from guardrail.api.litellm.streams import Streams
from guardrail.config.model import Config
from guardrail.pipeline.metrics import Metrics
from guardrail.telemetry.logs import get_logger

if TYPE_CHECKING:
    from guardrail.api.reporter import Uplink

_TICK_SECONDS = 0.25


class Ledger:
    def __init__(self, config: Config, metrics: Metrics) -> None:
        self.streams = Streams()
        self._metrics = metrics
        self._uplink: Uplink | None = None
        if config.kafka:
            from guardrail.api import reporter as uplink

            self._uplink = uplink.Uplink(config, metrics)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if self._uplink:
                await stack.enter_async_context(self._uplink.running())
            ticking = asyncio.create_task(self._count_quiet_streams())
            try:
                yield
            finally:
                ticking.cancel()
                self.count_replies(self.streams.gone_quiet(math.inf))

    def count(self, outcomes: Sequence[Outcome]) -> None:
        """`outcomes` have one policy."""
        if not outcomes:
            return
        guards = outcomes[0].guards
        self._metrics.count(guards.pipeline, [each.decision for each in outcomes])
        if uplink := self._uplink:
            for each in outcomes:
                uplink.report(
                    guards.pipeline, each.id, each.payload, each.decision, guards.main, each.tenant
                )

    def count_replies(self, replies: Iterable[LiteLlmResponse]) -> None:
        for outcome, again in filter(None, map(LiteLlmResponse.news, replies)):
            if again:
                self._metrics.count_pii(outcome.guards.pipeline, outcome.decision.spans)
            else:
                self.count([outcome])

    async def _count_quiet_streams(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            try:
                self.count_replies(self.streams.gone_quiet(time.monotonic()))
            except Exception as error:
                get_logger().error("replies could not be counted", exc_info=error)

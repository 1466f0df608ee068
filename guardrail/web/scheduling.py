"""Where inspection runs: small payloads together on the event loop, the rest on threads."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from guardrail.engine.reading import Payload
from guardrail.gateway.checking import check, check_many
from guardrail.guard import Guard
from guardrail.results import Channel, Decision

T = TypeVar("T")

# Enough that a long conversation need not queue behind a few huge requests.
_THREADS = 8
# The loop gives up the GIL dozens of times for one request. At Python's default it would wait 5 ms
# to get it back from a busy thread, each time.
_SWITCH_SECONDS = 0.0001
_FEW = 4

_Waiting = list[tuple[Payload, asyncio.Future[Decision]]]


def favour_the_loop() -> None:
    """Over the threads for large requests, and for canaries, samples and audits."""
    sys.setswitchinterval(_SWITCH_SECONDS)


class Scheduler:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "inspection")
        self._waiting: dict[tuple[Guard, Channel], _Waiting] = {}
        self._asking = self._crowd = 0

    async def run(self, is_quick: bool, work: Callable[[], T]) -> T:
        if is_quick:
            return work()
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def check(
        self, is_quick: bool, guard: Guard, payload: Payload, channel: Channel = "user"
    ) -> Decision:
        """Requests that arrive in one turn of the loop share a batch. None waits for company."""
        if not is_quick:
            return await self.run(False, lambda: check(guard, payload, channel))
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._check_waiting)
        decided: asyncio.Future[Decision] = loop.create_future()
        self._waiting.setdefault((guard, channel), []).append((payload, decided))
        return await decided

    async def has_time_to_spare(self) -> bool:
        """False if more than a few callers ask in one turn of the loop: they have been queueing."""
        if not self._asking:
            self._crowd = 0
        self._asking += 1
        self._crowd += 1
        try:
            await asyncio.sleep(0)
        finally:
            self._asking -= 1
        return self._crowd <= _FEW

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _check_waiting(self) -> None:
        batches, self._waiting = self._waiting, {}
        for (guard, channel), batch in batches.items():
            payloads, futures = zip(*batch, strict=True)
            try:
                decisions = check_many(guard, payloads, channel)
                for future, decision in zip(futures, decisions, strict=True):
                    if not future.done():
                        future.set_result(decision)
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)

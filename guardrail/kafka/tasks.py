"""A Kafka client's tasks retry without end, so they must be tracked to be ended for certain.

Left running, they would hold memory and could still write.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_CANCEL_ROUNDS = 20
_ROUND_SECONDS = 0.05

_TASKS: ContextVar[set[asyncio.Task[Any]] | None] = ContextVar("tasks", default=None)


def _create_task(
    loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, Any], **options: Any
) -> asyncio.Task[Any]:
    task = asyncio.Task(coroutine, loop=loop, **options)
    if (tasks := _TASKS.get()) is not None:
        tasks.add(task)
        task.add_done_callback(tasks.discard)
    return task


class TaskTracker:
    """It knows each task that was started within it, through the loop's task factory."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        asyncio.get_running_loop().set_task_factory(_create_task)  # type: ignore[arg-type]

    @contextmanager
    def entered(self) -> Iterator[None]:
        token = _TASKS.set(self._tasks)
        try:
            yield
        finally:
            _TASKS.reset(token)

    async def cancel(self, disconnect: Callable[[], None]) -> None:
        """Cancel the tasks, and call `disconnect` before each try."""
        # Some of aiokafka's tasks answer a cancellation by waiting for others.
        for _ in range(_CANCEL_ROUNDS):
            disconnect()
            if not (tasks := set(self._tasks)):
                break
            for task in tasks:
                task.cancel()
            done, _ = await asyncio.wait(tasks, timeout=_ROUND_SECONDS)
            for task in done:
                # Nothing is left to act on its error, and unread it would be logged.
                _ = task.cancelled() or task.exception()

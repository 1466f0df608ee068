"""`guardrail run`."""

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any

import click

from guardrail.cli.options import (
    InputError,
    collect_rarely,
    load_config,
    model_errors_reported,
    required_config,
)
from guardrail.config.model import Config


@click.command()
@required_config
@click.option("--role", type=click.Choice(["relay"]), expose_value=False, help="Run one role only.")
def run(config_path: Path) -> None:
    """Run the worker until SIGTERM or Ctrl-C, then drain."""
    config = load_config(config_path)

    async def work() -> None:
        async with started(config):
            await asyncio.Future()

    until_signalled(work())


@contextlib.asynccontextmanager
async def started(config: Config) -> AsyncIterator[str]:
    """Run the worker, and yield its URL."""
    from guardrail.monitoring import logs
    from guardrail.stream.cluster import StartupError
    from guardrail.stream.worker import Worker
    from guardrail.web.operations import serving

    logs.configure(config.log_level)
    worker = None
    try:
        with model_errors_reported():
            worker = Worker(config)
        async with serving(worker, config.http) as url, worker.running():
            logs.get_logger().info("started", url=url)
            collect_rarely()
            yield url
    except StartupError as error:
        raise InputError(str(error)) from None
    finally:
        if worker and not worker.drained:
            raise SystemExit(1)


def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    """Run `work`, and cancel it on the first SIGTERM or SIGINT."""

    async def supervise() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(work)

        def cancel(*_: object) -> None:
            # A second signal must not cut the drain short.
            loop.call_soon_threadsafe(lambda: task.cancelling() or task.cancel())

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    asyncio.run(supervise())

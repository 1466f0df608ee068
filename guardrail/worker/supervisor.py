"""`guardrail run --workers N`: N worker processes that start, reload and end together.

The process in front serves the API itself, so that all calls of one stream meet in one place.
"""

import asyncio
import contextlib
import signal
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from pathlib import Path

from aiohttp import ClientSession

from guardrail.config.model import Config
from guardrail.telemetry import logs
from guardrail.worker.aggregator import WorkerAggregator
from guardrail.worker.metrics import new_registry
from guardrail.worker.process import collect_rarely, prepare_to_serve
from guardrail.worker.reloading import Reloader
from guardrail.worker.server import Server

_POLL_SECONDS = 0.1
# A worker needs up to 20 s to drain and 3 s to leave its group.
_STOP_SECONDS = 27


class Supervisor:
    """No worker outlives it, and it ends as soon as one worker does."""

    def __init__(
        self, path: Path, config: Config, roles: Sequence[str], size: int, reloader: Reloader
    ) -> None:
        self._reloader = reloader
        self._path = path
        self._roles = roles
        self._config = config
        self._size = size
        self._workers: list[Process] = []
        self._started: list[Process] = []
        self._first_to_end: Process | None = None

    @property
    def exit_code(self) -> int:
        """2 if a worker could not start, 1 if one failed or ended by itself, otherwise 0."""
        codes = [worker.returncode for worker in self._workers]
        # One that is stopped before it has set up its signals has read nothing.
        failed = any(code not in (0, -signal.SIGTERM) for code in codes)
        return 2 if 2 in codes else int(failed or self._first_to_end is not None)

    def reload(self) -> None:
        self._reloader.request()
        for worker in self._started:
            with contextlib.suppress(ProcessLookupError):
                worker.send_signal(signal.SIGHUP)

    async def run(self) -> None:
        """Until cancelled, or until a worker ends: restarting is left to what started us."""
        config, registry = self._config, new_registry()
        logs.configure(config.log_level)
        prepare_to_serve()
        server = Server(config, registry)
        async with ClientSession() as session:
            workers = WorkerAggregator(self._size, session, registry)
            async with server.running(workers.endpoints) as url:
                collect_rarely()
                # The workers count the reloads.
                parts = [server.api.policies.prepare]
                reloading = asyncio.create_task(self._reloader.run(config, parts, None))
                starting = asyncio.create_task(self._start_all(workers, url))
                try:
                    await self._until_one_ends(starting)
                finally:
                    reloading.cancel()
                    starting.cancel()
                    await asyncio.wait([starting])
                    await self._stop_all()

    async def _until_one_ends(self, starting: asyncio.Task[None]) -> None:
        while not (ended := [each for each in self._workers if each.returncode is not None]):
            if starting.done():
                starting.result()
            await asyncio.sleep(_POLL_SECONDS)
        self._first_to_end = worker = ended[0]
        if worker in self._started:
            log = logs.get_logger(pid=worker.pid, code=worker.returncode)
            log.error("a worker has ended; stopping the others")

    async def _start_all(self, workers: WorkerAggregator, url: str) -> None:
        # One goes first, so that a bad setting is reported once and a model is downloaded once.
        await self._start(workers)
        await asyncio.gather(*(self._start(workers) for _ in range(self._size - 1)))
        logs.get_logger().info("started", url=url, workers=[each.pid for each in self._workers])

    async def _start(self, workers: WorkerAggregator) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            # -P keeps a folder named guardrail in the working directory from being imported.
            command = [
                *["-P"] * (str(Path.cwd()) not in sys.path),
                "-m",
                "guardrail",
                "run",
                "-c",
                str(self._path),
                *(f"--role={role}" for role in self._roles),
            ]
            worker = await asyncio.create_subprocess_exec(
                *(sys.executable, *command, "--supervised", str(listener.fileno())),
                pass_fds=[listener.fileno()],
                # It drains when this pipe closes, so it can't outlive us.
                stdin=PIPE,
                # Ctrl-C then reaches it only through us.
                start_new_session=True,
            )
        self._workers.append(worker)
        while not await workers.has_started(url):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        self._started.append(worker)
        workers.urls.append(url)

    async def _stop_all(self) -> None:
        await asyncio.gather(*map(_stop, self._workers))


async def _stop(worker: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        worker.terminate()
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                await worker.wait()
        except TimeoutError:
            worker.kill()
    await worker.wait()

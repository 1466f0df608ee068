"""`--workers N`: N worker processes that start, reload and end together.

Under `run`, the process in front serves the API itself. Under `serve`, the workers share the port,
and pass on to the supervisor what is not a call of the API.
"""

import asyncio
import contextlib
import signal
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp import ClientSession

from guardrail.api.operations import listen, url_of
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
        self, arguments: Sequence[str], config: Config, size: int, reloader: Reloader | None
    ) -> None:
        """`arguments` are those of each worker's `guardrail` command."""
        self._arguments = [*arguments]
        self._config = config
        self._size = size
        self._reloader = reloader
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
        if self._reloader:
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
        async with AsyncExitStack() as stack:
            session = await stack.enter_async_context(ClientSession())
            workers = WorkerAggregator(self._size, session, registry)
            listeners = [stack.enter_context(_private_socket()) for _ in range(self._size)]
            if self._arguments[0] == "serve":
                private = stack.enter_context(_private_socket())
                await stack.enter_async_context(server.running(workers.endpoints, private))
                url = await self._leave_the_port_to_workers([private, *listeners])
            else:
                url = await stack.enter_async_context(server.running(workers.endpoints))
            collect_rarely()
            tasks = [asyncio.create_task(self._start_all(workers, listeners, url))]
            if self._reloader:
                # The workers count the reloads.
                parts = [server.api.policies.prepare]
                tasks.append(asyncio.create_task(self._reloader.run(config, parts, None)))
            try:
                await self._until_one_ends(tasks[0])
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks[:1])
                await self._stop_all()

    async def _leave_the_port_to_workers(self, listeners: Sequence[socket.socket]) -> str:
        """Return the public URL. Workers would share the port with any other that allows it."""
        with contextlib.closing(await listen(asyncio.Protocol, self._config.http)) as trial:
            ports = ",".join(str(each.getsockname()[1]) for each in listeners)
            self._arguments += [f"--port={trial.sockets[0].getsockname()[1]}", f"--peers={ports}"]
            return url_of(trial)

    async def _until_one_ends(self, starting: asyncio.Task[None]) -> None:
        while not (ended := [each for each in self._workers if each.returncode is not None]):
            if starting.done():
                starting.result()
            await asyncio.sleep(_POLL_SECONDS)
        self._first_to_end = worker = ended[0]
        if worker in self._started:
            log = logs.get_logger(pid=worker.pid, code=worker.returncode)
            log.error("a worker has ended; stopping the others")

    async def _start_all(
        self, workers: WorkerAggregator, listeners: Sequence[socket.socket], url: str
    ) -> None:
        # One goes first, so that a bad setting is reported once and a model is downloaded once.
        await self._start(workers, listeners[0])
        await asyncio.gather(*(self._start(workers, each) for each in listeners[1:]))
        logs.get_logger().info("started", url=url, workers=[each.pid for each in self._workers])

    async def _start(self, workers: WorkerAggregator, listener: socket.socket) -> None:
        with listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            # -P keeps a folder named guardrail in the working directory from being imported.
            command = [*["-P"] * (str(Path.cwd()) not in sys.path), "-m", "guardrail"]
            worker = await asyncio.create_subprocess_exec(
                *(sys.executable, *command, *self._arguments),
                *("--supervised", str(listener.fileno())),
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


def _private_socket() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0))


async def _stop(worker: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        worker.terminate()
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                await worker.wait()
        except TimeoutError:
            worker.kill()
    await worker.wait()

"""The worker's end of a child process. It starts with the first job, and stays for the next."""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path

from guardrail.config.model import Config
from guardrail.jobs.container import container_limit
from guardrail.jobs.errors import JobError
from guardrail.jobs.formats import Job, JobOutcome, read_outcome

SIZE_BYTES = 8

_KEEPER = Path(__file__).with_name("keeper.py")
_STOP_SECONDS = 5


def framed(data: bytes) -> bytes:
    return len(data).to_bytes(SIZE_BYTES) + data


class JobProcess:
    """It takes one job at a time."""

    def __init__(self, config: Config, target: str = "guardrail.jobs.serving:serve") -> None:
        # It parses strangers' files, and has no use for the broker's credentials.
        self._config = config.model_copy(update={"kafka": None})
        self._target = target
        self._process: Process | None = None
        self._lifeline = -1

    async def run(self, job: Job) -> JobOutcome:
        """If this is cancelled, the work ends."""
        is_fresh = self._process is None
        try:
            return await self._exchange(job)
        except JobError as error:
            # Earlier jobs may have used up its memory, or it may have died while idle.
            if not is_fresh and error.cause in ("crashed", "memory_limit"):
                return await self.run(job)
            return JobOutcome.failure(error)

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            os.close(self._lifeline)
            process.stdin.close()
            with suppress(TimeoutError):
                async with asyncio.timeout(_STOP_SECONDS):
                    await process.stdout.read()
                    await process.wait()

    async def _exchange(self, job: Job) -> JobOutcome:
        seconds, most_bytes = self._config.jobs.time_limit_seconds, self._config.jobs.record_bytes
        process = self._process or await self._start()
        assert process.stdin
        assert process.stdout
        try:
            async with asyncio.timeout(seconds):
                try:
                    process.stdin.write(framed(job.encoded()))
                    size = int.from_bytes(await process.stdout.readexactly(SIZE_BYTES))
                    # One byte past the limit is enough to refuse it.
                    reply = await process.stdout.readexactly(min(size, most_bytes + 1))
                    return await asyncio.to_thread(read_outcome, reply, most_bytes)
                except asyncio.IncompleteReadError:
                    raise _death(await process.wait()) from None
        except BaseException as error:
            await self.stop()
            if isinstance(error, TimeoutError):
                message = f"not finished in {seconds:g} s; see jobs.time_limit_seconds"
                raise JobError("time_limit", message) from None
            raise

    async def _start(self) -> Process:
        if os.name != "posix":
            raise JobError("unsupported_system", "jobs need a worker on Linux or macOS")
        theirs, ours = os.pipe()
        arguments = self._target, self._config.jobs.memory_limit_bytes, theirs, *container_limit()
        environment = {
            **{name: each for name, each in os.environ.items() if "GUARDRAIL_KAFKA" not in name},
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        try:
            process = await asyncio.create_subprocess_exec(
                *map(str, (sys.executable, "-P", _KEEPER, *arguments)),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                env=environment,
                pass_fds=[theirs],
                process_group=0,
            )
        except BaseException:
            os.close(ours)
            raise
        finally:
            os.close(theirs)
        self._process, self._lifeline = process, ours
        assert process.stdin
        # Only this way: what comes back is JSON.
        process.stdin.write(framed(pickle.dumps(self._config)))
        return process


def _death(code: int) -> JobError:
    # Windows can't import it.
    from guardrail.jobs.keeper import CONTAINER_FULL, NO_FOLDER, OUT_OF_MEMORY

    if code == NO_FOLDER:
        return JobError("storage_error", "the worker has no folder for temporary files; set TMPDIR")
    if code == OUT_OF_MEMORY:
        return JobError("memory_limit", "it needs more memory than jobs.memory_limit_bytes")
    if code == CONTAINER_FULL:
        return JobError("memory_limit", "it needs more memory than the worker's container has left")
    how = f"exit code {code}"
    with suppress(ValueError):
        how = signal.Signals(code - 128).name
    return JobError("crashed", f"the job's process ended with {how}")

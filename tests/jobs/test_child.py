"""Whatever a job does to its process, it ends with a cause, and the next job is done."""

import asyncio
import os
import signal
from pathlib import Path

import psutil
import pytest

from guardrail.config.model import Config
from guardrail.jobs.formats import ClaimsJob
from guardrail.jobs.process import JobProcess
from tests.support.processes import wait_for

MIB = 2**20


def job(antic):
    return ClaimsJob(id="j", text=antic, pack="p")


def with_child(act, **limits):
    async def run():
        child = JobProcess(Config(jobs=limits), "tests.jobs.antics:serve")
        try:
            return await act(child)
        finally:
            await child.stop()

    return asyncio.run(run())


def outcomes(*antics, **limits):
    async def act(child):
        return [await child.run(job(antic)) for antic in antics]

    return with_child(act, **limits)


def is_gone(process_id):
    try:
        return psutil.Process(int(process_id)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_process_does_job_after_job_and_tells_nothing_of_them(capfd):
    first, failed, signalled = outcomes("print 536-90-4399", "raise 536-90-4399", "terminate")
    assert first.report["pid"] == signalled.report["pid"] != os.getpid()
    assert failed.cause == "internal_error"
    assert failed.message.startswith("KeyError at antics.py:")
    assert "4399" not in failed.model_dump_json() + "".join(capfd.readouterr())
    assert not Path(first.report["folder"]).parent.exists()


def test_a_crash_fails_only_its_own_job():
    crashed, after = outcomes("segfault", "behave")
    assert (crashed.cause, after.outcome) == ("crashed", "done")
    assert "SIGSEGV" in crashed.message


def test_an_endless_job_meets_the_time_limit(tmp_path):
    (outcome,) = outcomes(f"spin {tmp_path / 'ids'}", time_limit_seconds=1)
    assert outcome.cause == "time_limit"


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="the limit is for Linux")
def test_a_job_is_blamed_only_for_the_memory_that_it_needs_itself():
    half = f"hoard {130 * MIB}"
    first, second = outcomes(half, half, memory_limit_bytes=256 * MIB)
    assert (first.outcome, second.outcome) == ("done", "done")
    assert first.report["pid"] != second.report["pid"]
    greedy = outcomes(f"hoard {256 * MIB}", "reserve", memory_limit_bytes=256 * MIB)
    assert [each.cause for each in greedy] == ["memory_limit"] * 2


def test_a_child_that_died_while_idle_fails_no_job():
    async def act(child):
        os.kill((await child.run(job("behave"))).report["pid"], signal.SIGKILL)
        return await child.run(job("behave"))

    assert with_child(act).outcome == "done"


def test_cancelling_ends_the_work_with_all_that_it_started_and_wrote(tmp_path):
    ids = tmp_path / "ids"

    async def act(child):
        running = asyncio.create_task(child.run(job(f"spin {ids}")))
        await asyncio.to_thread(wait_for, ids.exists, "the job to start")
        running.cancel()
        await asyncio.wait([running])

    with_child(act)
    *processes, folder = ids.read_text().split(" ", 2)
    wait_for(lambda: all(map(is_gone, processes)), "the processes to end")
    wait_for(lambda: not Path(folder).parent.exists(), "the copies to go")

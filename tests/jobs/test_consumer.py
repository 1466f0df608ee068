"""The job lane, with real workers on Apache Kafka."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import psutil
import pymupdf
import pytest
from click.testing import CliRunner

from guardrail.cli import main
from tests.jobs.test_checking import CONTACT, FACT, SMALL_MODEL, need_the_models
from tests.support import hostile
from tests.support.memory import MOST_BYTES, cap_memory, peak_memory
from tests.support.processes import wait_for

pytestmark = pytest.mark.kafka

PDFS = Path(__file__).parents[1] / "samples" / "pdf"


class Lane:
    def __init__(self, line, kafka, folder):
        self._line, self._kafka = line, kafka
        self.jobs, self.results = f"{line.prefix}.jobs", f"{line.prefix}.results"
        self.store, self.scratch, self._gate = folder / "store", folder / "tmp", folder / "gate"
        self.store.mkdir()
        self.scratch.mkdir()
        os.mkfifo(self._gate)
        kafka.create(self.jobs)

    def start(self, *roles, jobs=None, **settings):
        jobs = {
            "storage": [{"url": str(self.store), "writable": True}],
            "secrets": {"gate": {"password_file": str(self._gate)}},
            **(jobs or {}),
        }
        process = {"TMPDIR": str(self.scratch)}
        settings["kafka"] = {"session_timeout_seconds": 4}
        return self._line.start(roles=roles or ["jobs"], jobs=jobs, process=process, **settings)

    def send(self, *jobs):
        values = [each if not isinstance(each, dict) else json.dumps(each) for each in jobs]
        self._kafka.send(self.jobs, values)

    def redaction(self, job_id, name="plain.pdf", **fields):
        shutil.copy(PDFS / name, self.store)
        places = {"source": {"url": f"{self.store}/{name}"}}
        places["destination"] = f"{self.store}/{job_id}.pdf"
        return {"v": 1, "id": job_id, "kind": "redact", **places, **fields}

    @contextlib.contextmanager
    def mid_job(self):
        """A job with the secret `gate` waits for its password until this block ends."""

        def opened():
            with contextlib.suppress(OSError):
                return os.open(self._gate, os.O_WRONLY | os.O_NONBLOCK)

        gate = wait_for(opened, "the job to start", 120)
        try:
            yield
            with contextlib.suppress(BrokenPipeError):
                os.write(gate, b"unused")
        finally:
            os.close(gate)

    def outcomes(self, count):
        wait_for(lambda: sum(self._kafka.ends(self.results).values()) >= count, "results", 180)
        records = self._kafka.read(self.results)
        results = [json.loads(each.value()) for each in records]
        assert [each["id"] for each in results] == [each.key().decode() for each in records]
        return sorted(results, key=lambda each: (each["job"]["offset"], each["at"]))


@pytest.fixture
def lane(line, kafka, tmp_path):
    return Lane(line, kafka, tmp_path)


def descendants(worker):
    return psutil.Process(worker.process.pid).children(recursive=True)


def kill(worker):
    """Its job's processes must go with it."""
    orphans = descendants(worker)
    assert orphans
    worker.kill()

    def is_alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    wait_for(lambda: not any(map(is_alive, orphans)), "the job's processes to end")


def command(worker, *arguments):
    return CliRunner().invoke(main, ["jobs", *map(str, arguments), "-c", str(worker.path)])


def test_a_job_outlives_a_rebalance_and_its_worker_and_holds_up_no_record(lane, line, kafka):
    worker = lane.start("relay", "jobs")
    assert not descendants(worker)
    # More than faust buffers, so that its fetcher is blocked too.
    lane.send(lane.redaction("first", password_secret="gate"), *[b"not a job"] * 40)
    with lane.mid_job():
        kafka.send(line.source, ["Write to ann@example.com"] * 50)
        line.wait_for_commit(50)
        before = descendants(worker)
        heir = lane.start()
        assert descendants(worker) == before
        assert not kafka.read(lane.results)
    lane.outcomes(41)

    lane.send(lane.redaction("second", password_secret="gate"), lane.redaction("third"))
    with lane.mid_job():
        assert worker.metric("guardrail_agent_restarts_total") == 0
        kill(worker)
    assert not (lane.store / "second.pdf").exists()
    with lane.mid_job():
        pass
    results = lane.outcomes(43)
    assert [each["job"]["offset"] for each in results] == list(range(43))
    done = {each["id"]: each["attempt"] for each in results if each["outcome"] == "done"}
    assert done == {"first": 1, "second": 2, "third": 1}
    with pymupdf.open(lane.store / "second.pdf") as pdf:
        assert "Larch Lane" in pdf[0].get_text()
        assert "512-84-7396" not in pdf[0].get_text()
    assert heir.terminate() == 0
    assert kafka.committed(f"{line.prefix}.jobs") == 43
    assert not any(lane.scratch.glob("guardrail-job-*"))


def test_a_job_that_takes_its_worker_down_does_not_return_for_ever(lane):
    worker = lane.start(jobs={"max_attempts": 1})
    lane.send(lane.redaction("fatal", password_secret="gate"), b"not a job")
    with lane.mid_job():
        # A drain uses up no attempt.
        assert worker.terminate() == 0
    worker = lane.start(jobs={"max_attempts": 1})
    with lane.mid_job():
        kill(worker)
    lane.start(jobs={"max_attempts": 1})
    assert [each["cause"] for each in lane.outcomes(2)] == ["too_many_attempts", "invalid_job"]


def test_every_record_gets_a_result_and_none_leaks(lane, kafka):
    worker = lane.start()
    assert worker.get("/metrics")[1].count("\nguardrail_jobs_total{") == 6
    kafka.send(lane.jobs, [{"value": None, "key": b"Jane Roe"}])
    kafka.send(lane.jobs, [{"value": b"Jane Roe", "headers": [(b"\xff", b"")]}])
    lane.send(
        {"v": 2, "id": "newer"},
        lane.redaction("late", expires_at=1),
        lane.redaction("stray", destination=f"{lane.store}/../Jane Roe.pdf"),
    )
    results = lane.outcomes(5)
    assert [(each["id"], each["cause"]) for each in results] == [
        ("invalid-0-0", "invalid_job"),
        ("invalid-0-1", "invalid_job"),
        ("newer", "unknown_version"),
        ("late", "expired"),
        ("stray", "outside_storage"),
    ]
    wait_for(lambda: worker.metric("guardrail_jobs_total", outcome="failed") == 5, "the counts")
    assert worker.metric("guardrail_job_seconds_count", kind="redact") == 2
    assert "Roe" not in json.dumps(results) + worker.log


def test_a_job_that_would_fill_the_memory_is_refused_unparsed(lane, kafka):
    worker = lane.start()
    cap_memory(worker.process.pid)
    for megabytes in (15, 30, 45, 300):
        arrays = b"[]," * (megabytes * hostile.MEGABYTE // 3)
        job = b'{"v": 1, "id": "arrays", "kind": "redact", "strings": [%b[]]}' % arrays
        hostile.send(kafka, lane.jobs, {"value": job})
    lane.send(lane.redaction("after"))
    assert [each["cause"] for each in lane.outcomes(5)] == [*["too_large"] * 4, None]
    assert peak_memory(worker.process.pid) < MOST_BYTES


def test_the_commands_submit_a_pdf_and_fetch_its_result(lane, kafka, tmp_path):
    secret = {"payroll": {"password": "maple-door"}}
    worker = lane.start(jobs={"secrets": secret})
    named = "--string", "Crispin Aldermoor", "--password-secret", "payroll", "--id", "pay-10"
    output = tmp_path / "redacted.pdf"
    ran = command(worker, "submit", "redact", PDFS / "user_password.pdf", *named, "-o", output)
    assert ran.exit_code == 0, ran.stderr
    report = json.loads(ran.stdout)["report"]
    assert sorted(report["removed_strings"]) == ["[SSN]", "[STRING_1]"]
    with pymupdf.open(output) as pdf:
        assert pdf.authenticate("maple-door")
        text = pdf[0].get_text()
    assert "Pay advice for October" in text
    (job,), (result,) = kafka.read(lane.jobs), kafka.read(lane.results)
    assert b"maple-door" not in job.value()
    for private in ("Aldermoor", "283-75-6419"):
        assert private not in text + result.value().decode() + worker.log

    # The same id again, and a result that is too large for its topic.
    kafka.configure(lane.results, "max.message.bytes", 1000)
    wait_for(lambda: kafka.config(lane.results)["max.message.bytes"] == "1000", "the limit")
    ran = command(worker, "submit", "redact", PDFS / "user_password.pdf", *named)
    assert json.loads(ran.stdout) == {"id": "pay-10"}
    lane.outcomes(2)
    ran = command(worker, "result", "pay-10")
    assert (ran.exit_code, json.loads(ran.stdout)["cause"]) == (1, "result_too_large")
    ran = command(worker, "result", "another")
    assert (ran.exit_code, ran.stdout) == (1, "")
    assert "no result yet" in ran.stderr


def test_a_pipelines_responses_are_checked_against_their_context(lane, line, kafka, tmp_path):
    need_the_models()
    worker = lane.start(
        "relay", "jobs", pipeline={"claims": {"rate": 1}}, claims={"model": SMALL_MODEL}
    )
    context = {"role": "tool", "content": f"{FACT} {CONTACT}"}

    def exchange(answer, *messages):
        choices = [{"message": {"role": "assistant", "content": answer}}]
        return json.dumps({"request": {"messages": messages}, "response": {"choices": choices}})

    wrong = FACT.replace("1932", "1975")
    request = json.dumps({"messages": [context]})
    kafka.send(
        line.source, [exchange(FACT, context), exchange(wrong, context), exchange(FACT), request]
    )
    results = lane.outcomes(2)
    assert sorted(each["report"]["grounded"] for each in results) == [False, True]
    ids = {dict(each.headers())["guardrail-id"].decode() for each in kafka.read(line.sink)}
    assert {each["id"] for each in results} < ids
    for job in kafka.read(lane.jobs):
        assert b"[EMAIL]" in job.value()
        assert b"kestrel41" not in job.value()

    def count(name, **labels):
        return worker.metric(f"guardrail_{name}_total", **{"pipeline": "main", **labels})

    wait_for(lambda: count("claims") == 2, "the counts")
    assert count("claims", finding="confirmed") == 1
    outcomes = "sent", "no_evidence", "no_response"
    wait_for(lambda: [count("claim_samples", outcome=o) for o in outcomes] == [2, 1, 1], "samples")

    (text := tmp_path / "answer.md").write_text(CONTACT)
    ran = command(worker, "submit", "claims", text, "--evidence", text, "--wait")
    assert ran.exit_code == 0, ran.stderr
    assert json.loads(ran.stdout)["report"]["claims"][0]["evidence_id"] == "answer.md"
    assert "kestrel41" not in ran.stdout

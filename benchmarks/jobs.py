"""The relay's latency while the same worker redacts PDFs without a pause, against an idle lane."""

import argparse
import statistics
import tempfile
import time
import uuid

import psutil
import pymupdf

from benchmarks.latency import trips
from benchmarks.rig import PARTITIONS
from benchmarks.traffic import chat_requests
from guardrail.jobs.formats import JobFile, RedactJob, inline
from tests.support.apache_kafka import ApacheKafka
from tests.support.client import Client
from tests.support.processes import wait_for
from tests.support.worker import WorkerProcess

_PAGES = 50
_JOBS_A_ROUND = 100


def report_pdf():
    with pymupdf.open() as pdf:
        for page in range(_PAGES):
            lines = [f"Order {page}-{n} ships to the east depot on Monday." for n in range(40)]
            pdf.new_page().insert_text((50, 50), [*lines, f"Contact: buyer{page}@example.org"])
        return pdf.tobytes(deflate=True)


def measure(client, rate, seconds, rounds):
    """Yields each round's {lane: (p50, p99)}."""
    prompt = {"socket.nagle.disable": True}
    producer = client.producer(**prompt, **{"linger.ms": 0})
    consumer, source = client.consumer("out", **prompt), JobFile(base64=inline(report_pdf()))

    def backlog():
        return sum(client.ends("guardrail.jobs").values()) - client.committed("guardrail.jobs")

    def latency(values):
        cuts = statistics.quantiles(trips(producer, consumer, "in", values, rate), n=100)
        return cuts[49], cuts[98]

    # The first round lets Java compile the broker.
    for seed in range(rounds + 1):
        idle = latency(list(chat_requests(rate * seconds, 2 * seed)))
        values = list(chat_requests(rate * seconds, 2 * seed + 1))
        # What is left of the round's jobs expires, and so is soon out of the way.
        until = round((time.time() + seconds + 5) * 1000)
        jobs = [
            RedactJob(id=uuid.uuid4().hex, source=source, expires_at=until).encoded()
            for _ in range(_JOBS_A_ROUND)
        ]
        client.send("guardrail.jobs", jobs)
        busy = latency(values)
        assert backlog(), "the lane ran out of work"
        wait_for(lambda: not backlog(), "the lane to be idle", 300)
        if seed:
            print(f"p99: idle {idle[1]:.1f}, busy {busy[1]:.1f}")
            yield {"idle": idle, "busy": busy}
    consumer.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=500, help="records a second")
    parser.add_argument("--seconds", type=int, default=6, help="per lane and round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ApacheKafka(folder, fully_compiled=True) as kafka:
        client = Client(kafka.address)
        client.create("in", PARTITIONS)
        config = {
            "kafka": {"bootstrap_servers": kafka.address},
            "pipelines": [{"name": "main", "source": "in", "sink": "out"}],
        }
        with WorkerProcess(folder, config, roles=("relay", "jobs")) as worker:
            worker.wait_until_ready()
            assert not psutil.Process(worker.process.pid).children()
            rounds = list(measure(client, options.rate, options.seconds, options.rounds))
            done = worker.metric("guardrail_jobs_total", outcome="done")
    assert done, "no PDF was redacted"
    for lane in ("idle", "busy"):
        p50, p99 = map(statistics.median, zip(*(each[lane] for each in rounds), strict=True))
        print(f"median, {lane} lane: p50 {p50:.1f} ms, p99 {p99:.1f} ms")
    print(f"{done:.0f} PDFs of {_PAGES} pages were redacted")


if __name__ == "__main__":
    main()

"""`guardrail serve` beside an aiohttp echo handler that gets the same requests, turn about.

With --kafka, the server also reports to a broker.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import count, islice

import psutil

from benchmarks.http_load import connected, flat_out, paced, percentiles, request
from benchmarks.real_traffic import chat_requests
from guardrail import Guard
from tests.api.server import CHECK, LITELLM, Server
from tests.support.apache_kafka import ApacheKafka
from tests.support.processes import free_port, wait_for
from tests.support.worker import http_get

_ROUNDS = 5
_SEEDS = count()
_GUARD = Guard()
_STREAMS = 200
# At 50 tokens a second, LiteLLM calls ten times a second, with about 20 more characters each time.
_CALLS_A_SECOND, _STEP = 10, 20


def checks(number):
    bodies = chat_requests(number, next(_SEEDS))
    return [request(CHECK, {"input": json.loads(each)}) for each in bodies]


def prose(size):
    """Distinct texts with some PII, and nothing that is flagged."""
    text = ""
    for each in chat_requests(10**9, next(_SEEDS), attacks=0):
        if _GUARD.check(each).action == "pass":
            text += " ".join(turn["content"] for turn in json.loads(each)["messages"][1:]) + "\n"
        if len(text) >= size:
            yield text[:size]
            text = ""


def histories(number):
    """A conversation of 100 turns and 400 KB. Each call has one turn that is new."""
    texts = list(islice(prose(4000), 99 + number))
    for last in texts[99:]:
        turns = [*texts[:99], last]
        rows = [
            {"role": ("assistant", "user")[index % 2], "content": text}
            for index, text in enumerate(turns)
        ]
        yield request(
            LITELLM, {"input_type": "request", "texts": turns, "structured_messages": rows}
        )


def streams():
    """Replies of 1,000 characters."""
    name, texts = next(_SEEDS), list(islice(prose(1000), _STREAMS))
    return [
        request(
            LITELLM,
            {"input_type": "response", "litellm_call_id": f"{name}.{n}", "texts": [text[:end]]},
        )
        for end in range(_STEP, 1001, _STEP)
        for n, text in enumerate(texts)
    ]


async def beside_huge_requests(port, requests):
    """Small checks, one after another, while another client sends distinct texts of 1 MB."""
    huge = [request(CHECK, {"input": text}) for text in islice(prose(1_000_000), 20)]

    async def send_huge():
        async with connected(port, 1) as (connection,):
            for each in huge:
                await connection.ask(each)

    sending, times = asyncio.create_task(send_huge()), []
    async with connected(port, 1) as (connection,):
        for each in requests:
            await asyncio.sleep(0.005)
            if sending.done():
                break
            start = time.perf_counter()
            await connection.ask(each)
            times.append(time.perf_counter() - start)
    await sending
    return times


def compare(title, servers, make_requests, drive, rounds=_ROUNDS, with_rates=True):
    times = {name: [] for name in servers}
    cpu, wall = dict.fromkeys(servers, 0), dict.fromkeys(servers, 0)
    for _ in range(rounds):
        requests = make_requests()
        for name, (process, port) in servers.items():
            cpu[name] -= sum(process.cpu_times()[:2])
            wall[name] -= time.perf_counter()
            times[name] += asyncio.run(drive(port, requests))
            wall[name] += time.perf_counter()
            cpu[name] += sum(process.cpu_times()[:2])
    print(title)
    for name, each in times.items():
        median, p99 = percentiles(each)
        line = f"  {name:9} median {median:7.2f} ms, p99 {p99:7.2f} ms"
        if with_rates:
            share = cpu["echo"] / cpu[name]
            line += f", {len(each) / wall[name]:5,.0f} a second"
            line += f", {len(each) / cpu[name]:6,.0f} a CPU second ({share:.0%} of echo)"
        print(line, flush=True)


async def after_the_first(port, requests):
    return (await flat_out(port, requests, 1))[1:]


def start(stack):
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    config = {}
    if "--kafka" in sys.argv:
        config = {"kafka": {"bootstrap_servers": stack.enter_context(ApacheKafka(folder)).address}}
    server = stack.enter_context(Server(folder, config)).wait_until_ready()
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.http_echo", str(port)]
    echo = stack.enter_context(subprocess.Popen(command))
    stack.callback(echo.kill)
    wait_for(lambda: http_get(f"http://127.0.0.1:{port}/")[0], "the echo handler")
    return {
        "guardrail": (psutil.Process(server.process.pid), server.port),
        "echo": (psutil.Process(echo.pid), port),
    }


def main():
    with ExitStack() as stack:
        servers = start(stack)
        for _, port in servers.values():
            asyncio.run(flat_out(port, checks(1000), 32))
        compare(
            "Checks of 1 KB, flat out on 32 connections",
            servers,
            lambda: checks(4000),
            lambda port, requests: flat_out(port, requests, 32),
        )
        compare(
            "Checks of 1 KB, 1,000 a second",
            servers,
            lambda: checks(2000),
            lambda port, requests: paced(port, requests, 1000, 32),
        )
        compare(
            "LiteLLM, 100 turns and 400 KB with one new turn",
            servers,
            lambda: list(histories(61)),
            after_the_first,
            with_rates=False,
        )
        compare(
            f"LiteLLM, {_STREAMS} streams with {_CALLS_A_SECOND} calls a second each",
            servers,
            streams,
            lambda port, requests: paced(port, requests, _STREAMS * _CALLS_A_SECOND, _STREAMS),
            rounds=2,
        )
        compare(
            "Checks of 1 KB beside texts of 1 MB",
            servers,
            lambda: checks(2000),
            beside_huge_requests,
            rounds=1,
            with_rates=False,
        )


if __name__ == "__main__":
    main()

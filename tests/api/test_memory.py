"""No request, and no crowd of them, takes a server with a real memory cap past the target."""

import asyncio
import base64
import gzip
import json
import random
import resource
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from tests.api.server import ATTACK, BATCH, CHECK, EMAIL, LITELLM, PLAYGROUND, Server
from tests.support.memory import MOST_BYTES, cap_memory, peak_memory
from tests.support.processes import free_port

MB = 10**6
# Python stores each character of a string that holds this in four bytes.
WIDE = "\U0001f600"


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def array(item, count):
    return b"[%s]" % b",".join([item] * count)


def words(size):
    sentence = f"Write to {EMAIL} about the delivery that was late last week. "
    return sentence * (size // len(sentence))


def image(size):
    data = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(size * 3 // 4)
    return "data:image/png;base64," + base64.b64encode(data).decode()


def prompt(*texts, **more):
    rows = [{"role": "user", "content": each} for each in texts]
    return compact({"input_type": "request", "texts": texts, "structured_messages": rows, **more})


def prompt_with_image(text):
    url = image(16 * MB)
    parts = [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]
    rows = [{"role": "user", "content": parts}]
    return prompt(text, structured_messages=rows, images=[url])


def reply(*texts, **more):
    return compact({"input_type": "response", "texts": texts, "litellm_call_id": "c", **more})


def trial(text):
    return compact({"text": text, "policy": "llm"})


def many_keys(count):
    return {f"{n:x}": 0 for n in range(count)}


# The route, the body, and the status that it gets when it comes alone.
BODIES = {
    "a gigabyte of spaces": (CHECK, lambda: b" " * 1000 * MB, 413),
    "40 MB of empty arrays": (CHECK, lambda: b'{"input":%s}' % array(b"[]", 13 * MB), 413),
    "40 MB of open brackets": (LITELLM, lambda: b"[" * 40 * MB, 413),
    "40 MB of quotes": (LITELLM, lambda: b'",' * 20 * MB, 413),
    "40 MB of escapes": (CHECK, lambda: compact({"input": "\n" * 20 * MB}), 200),
    "40 MB of text": (CHECK, lambda: compact({"input": "a" * 40 * MB}), 200),
    "40 MB of two-byte text": (CHECK, lambda: compact({"input": ["€" + "a" * 40 * MB]}), 200),
    "40 MB of wide text": (CHECK, lambda: compact({"input": WIDE + "a" * 40 * MB}), 413),
    "20 MB of wide text": (CHECK, lambda: compact({"input": [WIDE + "a" * 20 * MB]}), 200),
    "the most values": (CHECK, lambda: compact({"input": [{"a" * 150: {}}] * 166_000}), 200),
    "the most keys": (CHECK, lambda: compact({"input": many_keys(499_000)}), 200),
    "unknown fields": (CHECK, lambda: compact(many_keys(499_000)), 422),
    "a batch of 40 MB": (BATCH, lambda: compact({"inputs": [words(40_000)] * 1000}), 200),
    "a batch of findings": (BATCH, lambda: compact({"inputs": ["a@b.io " * 600] * 1000}), 200),
    "a batch of attacks": (BATCH, lambda: compact({"inputs": [ATTACK * 60] * 1000}), 200),
    "a prompt with an image": (LITELLM, lambda: prompt_with_image(f"{WIDE} I am {EMAIL}"), 200),
    "an attack with an image": (LITELLM, lambda: prompt_with_image(WIDE + ATTACK), 200),
    "a prompt of 40 MB": (LITELLM, lambda: prompt(*[words(20_000)] * 1000), 200),
    "a prompt of empty turns": (LITELLM, lambda: prompt(*[""] * 80_000), 200),
    "a prompt of the most rows": (
        LITELLM,
        lambda: prompt(structured_messages=[{"content": "a" * 140}] * 249_000),
        200,
    ),
    "a reply of empty texts": (LITELLM, lambda: reply(*[""] * 499_000), 200),
    "a reply of short texts": (LITELLM, lambda: reply(*["a"] * 20_000), 200),
    "a reply of 40 MB": (LITELLM, lambda: reply("€" + "a" * 40 * MB), 200),
    "a reply of tool calls": (LITELLM, lambda: reply(tool_calls=[{}] * 249_000), 200),
    "a trial of findings": (PLAYGROUND, lambda: trial("a@b.io " * 149_000), 200),
}
CROWDS = {
    "largest bodies": (12, CHECK, lambda: compact({"input": ["€" + "a" * 40 * MB]})),
    "prompts with an image": (12, LITELLM, lambda: prompt_with_image(f"I am {EMAIL}")),
    "megabytes of findings": (60, CHECK, lambda: compact({"input": "a@b.io " * 149_000})),
    "megabytes of arrays": (100, CHECK, lambda: compact({"input": [[]] * 249_000})),
    "middling arrays": (500, CHECK, lambda: compact({"input": [[]] * 80_000})),
    "small arrays": (1000, CHECK, lambda: compact({"input": [[]] * 5000})),
    "gigabytes of spaces": (300, CHECK, lambda: b" " * 1000 * MB),
    "trials": (100, PLAYGROUND, lambda: trial(words(MB))),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One takes every test. Its broker is down, so all that is meant for that piles up too."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    config = {"kafka": {"bootstrap_servers": f"127.0.0.1:{free_port()}"}}
    with Server(tmp_path_factory.mktemp("server"), config) as running:
        cap_memory(running.process.pid)
        yield running.wait_until_ready()


def assert_unharmed(server):
    assert server.check(EMAIL)["output"] == "[EMAIL]"
    assert not server.logged("MemoryError")
    peak = peak_memory(server.process.pid)
    # This resets the peak, so that no later test is blamed for it.
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
    assert peak < MOST_BYTES


def request(path, body):
    data = gzip.compress(body, 1)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Content-Encoding: gzip\r\nContent-Length: {len(data)}\r\n\r\n"
    )
    return head.encode() + data


def at_once(server, requests, answered=True):
    """Count the statuses. No connection is closed, or read further, before the last has one."""

    async def send(data):
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        writers.append(writer)
        with suppress(ConnectionError, IndexError):
            for start in range(0, len(data), 65536):
                writer.write(data[start : start + 65536])
                await writer.drain()
            return int((await reader.readline()).split()[1]) if answered else None

    async def send_all():
        try:
            return Counter(await asyncio.gather(*map(send, requests)))
        finally:
            for writer in writers:
                writer.transport.abort()

    writers = []
    return asyncio.run(send_all())


@pytest.mark.parametrize("name", BODIES)
def test_one_request(server, name):
    path, body, status = BODIES[name]
    assert at_once(server, [request(path, body())]) == {status: 1}
    assert_unharmed(server)


@pytest.mark.parametrize("name", CROWDS)
def test_many_requests_at_once(server, name):
    count, path, body = CROWDS[name]
    statuses = at_once(server, [request(path, body())] * count)
    assert statuses.keys() <= {200, 413, 429}
    assert_unharmed(server)


def test_one_refused_body_after_another(server):
    for body in (b"x" * 40 * MB, compact({"input": "a" * 40 * MB, "policy": "none"})):
        for _ in range(12):
            assert server.post(CHECK, body)[0] in (400, 404)
    assert_unharmed(server)


def test_streams_that_are_remembered(server):
    for number in range(12):
        server.reply("a@b.io " * 10_000, litellm_call_id=str(number), tool_calls=[{}] * 200_000)
    assert_unharmed(server)


def test_headers_that_never_end(server):
    headers = b"".join(b"X-%d: %s\r\n" % (n, b"\xff" * 8000) for n in range(120))
    at_once(server, [b"GET /healthz HTTP/1.1\r\n" + headers] * 1000, answered=False)
    assert_unharmed(server)

"""A load generator that costs far less than the servers that it measures."""

import asyncio
import json
import re
import statistics
import time
from contextlib import asynccontextmanager

_LENGTH = re.compile(rb"Content-Length: (\d+)")


def request(path, body):
    data = json.dumps(body, ensure_ascii=False).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(data)}\r\n\r\n"
    return head.encode() + data


def percentiles(seconds):
    """The median and the 99th, in milliseconds."""
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return cuts[49] * 1000, cuts[98] * 1000


class _Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def ask(self, data):
        self._received, self._size = bytearray(), None
        self._answered = asyncio.get_running_loop().create_future()
        self.transport.write(data)
        return self._answered

    def data_received(self, data):
        received = self._received
        received += data
        if self._size is None and (end := received.find(b"\r\n\r\n")) >= 0:
            self._size = end + 4 + int(_LENGTH.search(received, 0, end)[1])
        if len(received) == self._size:
            if received.startswith(b"HTTP/1.1 200"):
                self._answered.set_result(received)
            else:
                self._answered.set_exception(RuntimeError(bytes(received[:500])))


@asynccontextmanager
async def connected(port, count):
    connect = asyncio.get_running_loop().create_connection
    connections = [(await connect(_Connection, "127.0.0.1", port))[1] for _ in range(count)]
    try:
        yield connections
    finally:
        for each in connections:
            each.transport.close()


async def flat_out(port, requests, connections):
    """Each connection asks again as soon as it has its answer. Returns each request's seconds."""
    left, times = iter(requests), []

    async def ask(connection):
        for each in left:
            start = time.perf_counter()
            await connection.ask(each)
            times.append(time.perf_counter() - start)

    async with connected(port, connections) as opened:
        await asyncio.gather(*map(ask, opened))
    return times


async def paced(port, requests, rate, connections):
    """Request n is due at n / rate, on connection n modulo `connections`.

    If the answer before it is late, its time runs from when it was due, so a stall is not hidden.
    """
    times = []

    async def ask(first, connection):
        for number in range(first, len(requests), connections):
            since = start + number / rate
            if (wait := since - time.perf_counter()) > 0:
                await asyncio.sleep(wait)
                since = time.perf_counter()
            await connection.ask(requests[number])
            times.append(time.perf_counter() - since)

    async with connected(port, connections) as opened:
        start = time.perf_counter() + 0.05
        await asyncio.gather(*(ask(*each) for each in enumerate(opened)))
    return times

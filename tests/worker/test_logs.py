import json
import subprocess
import sys

NOISY_PROGRAM = """
import asyncio, logging
from guardrail.telemetry import logs

secret = "ada@" + "example.com"
logs.configure("debug")
library = logging.getLogger("aiokafka.conn")
library.setLevel(logging.DEBUG)
library.debug("Request: %s", secret)
library.error("Failed on %s and %r, node %d", secret.encode(), ValueError(secret), 1)
for attempt in range(100):
    library.warning("Retrying")
try:
    raise ValueError(secret)
except ValueError as error:
    library.exception("Crashed")
    library.warning("Got error produce response, retrying. Error: %s", TimeoutError)
    logs.get_logger(pipeline="p").debug("ours", exc_info=error)

async def fail():
    raise KeyError(secret)

async def main():
    asyncio.create_task(fail())
    await asyncio.sleep(0.01)

asyncio.run(main())
"""


def test_libraries_and_exceptions_cannot_put_content_in_the_log():
    done = subprocess.run([sys.executable, "-c", NOISY_PROGRAM], capture_output=True, text=True)
    entries = [json.loads(line) for line in done.stderr.splitlines()]
    assert "example.com" not in done.stderr
    assert [(entry["event"], entry.get("error")) for entry in entries] == [
        ("Failed on <bytes> and '<ValueError>', node 1", None),
        ("Retrying", None),
        ("Crashed", "ValueError"),
        ("Got error produce response, retrying. Error: <TimeoutError>", None),
        ("ours", "ValueError"),
        ("Task exception was never retrieved", "KeyError"),
    ]

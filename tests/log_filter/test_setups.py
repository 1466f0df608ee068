"""The set-ups of docs/logging.md, run as written with the real libraries."""

import http.client
import json
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.log_events import EMAIL, EVENTS, FAILURES, PASSWORD, TRACES
from tests.support.processes import clean_environment, wait_for

ROOT = Path(__file__).parents[2]
SECTIONS = dict(
    re.findall(r"(?ms)^### (\S+)\n(.*?)^(?=##)", (ROOT / "docs/logging.md").read_text())
)
IMPORT = "from tests.support.log_events import *\n"


def blocks(section):
    return re.findall(r"(?s)```\w+\n(.*?)```", SECTIONS[section])


def options(folder):
    environment = clean_environment(
        PYTHONPATH=str(ROOT), HOME=str(folder), XDG_RUNTIME_DIR=str(folder), COLUMNS="200"
    )
    return {"cwd": folder, "env": environment, "stderr": subprocess.STDOUT}


def assert_masked(output, events):
    """Each event appears once, in order, with its masks, and no value appears at all."""
    assert [line for line in output.splitlines() if any(each in line for each in TRACES)] == []
    # A renderer may quote the source around a call, or a message in a variable.
    starts = [re.search(rf"event {name}\b", output) for name in events]
    assert [name for name, start in zip(events, starts, strict=True) if not start] == []
    lines = [output.rfind("\n", 0, start.start()) + 1 for start in starts]
    for (name, (_, texts)), start, end in zip(
        events.items(), lines, [*lines[1:], None], strict=True
    ):
        assert [each for each in texts if each not in output[start:end]] == [], name


@pytest.fixture
def run(tmp_path):
    def run(section, program, change=("", "")):
        (setup,) = blocks(section)
        assert change[0] in setup
        (tmp_path / "main.py").write_text(setup.replace(*change) + IMPORT + program)
        done = subprocess.run(
            [sys.executable, "main.py"],
            stdout=subprocess.PIPE,
            text=True,
            timeout=120,
            **options(tmp_path),
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


@pytest.fixture
def serve(tmp_path):
    def serve(section, application, binding, *flags):
        setup, command = blocks(section)
        (tmp_path / re.search(r"Save this as `(.*?)`", SECTIONS[section])[1]).write_text(setup)
        (tmp_path / "app.py").write_text(f"{IMPORT}app = {application}")
        log = tmp_path / "log"
        with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as output:
            words = [*shlex.split(command), binding.format(listener.fileno()), *flags]
            server = subprocess.Popen(
                [sys.executable, "-m", *words],
                stdout=output,
                pass_fds=[listener.fileno()],
                **options(tmp_path),
            )
            try:
                for path in ("/crash", f"/users/{EMAIL}?password={PASSWORD}&page=2", "/last"):
                    client = http.client.HTTPConnection(*listener.getsockname(), timeout=60)
                    headers = {"X-Api-Key": PASSWORD, "Referer": f"/?to={EMAIL}"}
                    client.request("GET", path, headers=headers)
                    client.getresponse().read()
                    client.close()
                wait_for(lambda: "/last" in log.read_text(), "the last request's line")
            finally:
                server.terminate()
                server.wait()
        text = re.sub(r"\x1b\[[0-9;]*m", "", log.read_text())
        assert_masked(text, EVENTS | FAILURES)
        assert "LookupError: crashed on [EMAIL]" in text
        assert "127.0.0.1" not in text
        return text

    return serve


@pytest.mark.parametrize("colours", ["--no-use-colors", "--use-colors"])
def test_uvicorn(serve, colours):
    text = serve("uvicorn", "asgi", "--fd={}", colours)
    request = r"GET /users/\[EMAIL\]\?password=\[SECRET\]&page=2 HTTP/1.1"
    assert re.search(rf'\[IP_ADDRESS\]:\d+ - "{request}" 200 OK', text)
    assert '"GET /crash HTTP/1.1" 500 Internal Server Error' in text
    assert "Uvicorn running on" in text


def test_gunicorn(serve):
    text = serve("gunicorn", "wsgi", "--bind=fd://{}")
    request = '"GET /users/[EMAIL]?password=[SECRET]&page=2 HTTP/1.1" 200 0 "/?to=[EMAIL]" "-"'
    assert text.count(request) == 1
    assert text.count("Booting worker") == 1


def test_gunicorn_with_headers_in_its_access_log(serve):
    layout = "%(h)s %(U)s %(q)s %({X-Api-Key}i)s %({absent}i)s %({raw_uri}e)s %(s)s"
    text = serve("gunicorn", "wsgi", "--bind=fd://{}", f"--access-logformat={layout}")
    assert "[IP_ADDRESS] /users/[EMAIL] password=[SECRET]&page=2 [SECRET] - /users/[EMAIL]?" in text


RENDERER = "structlog.processors.format_exc_info,\n        structlog.processors.JSONRenderer(),"
RENDERERS = {
    "as written": RENDERER,
    "variables in JSON": "structlog.processors.ExceptionRenderer("
    "structlog.tracebacks.ExceptionDictTransformer(show_locals=True)), "
    "structlog.processors.JSONRenderer()",
    "rich": "structlog.dev.ConsoleRenderer(colors=False, exception_formatter="
    "structlog.dev.RichTracebackFormatter(color_system=None, show_locals=True))",
}


@pytest.mark.parametrize("renderer", RENDERERS)
@pytest.mark.parametrize("logger", ["logging.getLogger('shop')", "structlog.get_logger()"])
def test_structlog(run, logger, renderer):
    output = run("structlog", f"log_everything({logger})", (RENDERER, RENDERERS[renderer]))
    assert_masked(output, EVENTS | FAILURES)
    if renderer != "as written":
        assert re.search(r"password\W+\[SECRET\]", output.partition("event variables")[2])


def test_structlog_keeps_its_fields(run):
    program = """
structlog.contextvars.bind_contextvars(user=EMAIL)
structlog.get_logger().bind(password=PASSWORD).info("paid", card=CARD, items=[1, 2.5, None])
"""
    assert json.loads(run("structlog", program)) == {
        "event": "paid",
        "user": "[EMAIL]",
        "password": "[SECRET]",
        "card": "[CREDIT_CARD]",
        "items": [1, 2.5, None],
    }


LOGURU = """
logger.info("event split {}@example.com password={}", EMAIL[:8], PASSWORD)
logger.info("event keywords {who}@example.com password={p} {n}", who=EMAIL[:8], p=PASSWORD, n=3)
logger.bind(**structures()).info("event extras")
logger.opt(colors=True).info("event colours <red>{}</red>", EMAIL)
logger.opt(raw=True, lazy=True).info("event raw {}\\n", lambda: EMAIL)
logger.catch(message="event caught")(cause)()
def caller(password):
    log_failures(logger if password else None)
caller(PASSWORD)
"""
LOGURU_EVENTS = {
    "split": (None, ["[EMAIL] password=[SECRET]"]),
    "keywords": (None, ["[EMAIL] password=[SECRET] 3", "'n': 3"]),
    "extras": (None, ["'password': '[SECRET]'"]),
    "colours": (None, ["[EMAIL]"]),
    "raw": (None, ["[EMAIL]"]),
    "caught": FAILURES["cause"],
}


@pytest.mark.parametrize(
    "option",
    [
        '"diagnose": True',
        '"diagnose": False, "backtrace": False',
        '"diagnose": True, "serialize": True',
        '"diagnose": True, "enqueue": True',
    ],
)
def test_loguru(run, option):
    output = run("loguru", LOGURU, ('"diagnose": True', option))
    assert_masked(output, LOGURU_EVENTS | FAILURES)
    if "True" in option:
        shown = output.partition("event variables")[2]
        assert "in caller" in shown
        assert [
            each for each in ("[SECRET]", "[EMAIL]", "[CREDIT_CARD]") if each not in shown
        ] == []


def test_python_json_logger(run):
    output = run("python-json-logger", "log_everything()")
    assert_masked(output, EVENTS | FAILURES)
    records = [json.loads(line) for line in output.splitlines()]
    assert len(records) == len(EVENTS | FAILURES)
    extras = records[list(EVENTS).index("extras")]
    assert extras["account"] == {"password": "[SECRET]", "contact": "[EMAIL]"}
    assert records[list(EVENTS).index("dict_message")]["number"] == "[CREDIT_CARD]"


def test_queue_handler(run):
    assert_masked(run("QueueHandler", "log_everything()"), EVENTS | FAILURES)

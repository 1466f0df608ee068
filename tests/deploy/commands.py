"""Try a container's command line and configuration, without the container."""

import asyncio

import click
from aiohttp.test_utils import TestClient, TestServer
from click.testing import CliRunner

from guardrail.api.operations import endpoints_of
from guardrail.cli import main
from guardrail.worker.metrics import new_registry
from guardrail.worker.server import Server


def check(path, environment):
    """What `guardrail check` prints with these variables set."""
    result = CliRunner().invoke(main, ["check", "-c", str(path)], env=environment)
    assert result.exit_code == 0, result.output
    return result.output


def parse(arguments):
    """Fails on a command, option or choice that guardrail does not have. Runs nothing."""
    command = main
    while isinstance(command, click.Group):
        name, *arguments = arguments
        command = command.get_command(click.Context(command), name)
        assert command, f"there is no command {name}"
    command.make_context(name, arguments).close()


def statuses(config, token, host="127.0.0.1:8080"):
    """What a container's port answers. It is served on loopback, whatever `http.host` says."""

    async def ask():
        public = Server(config, metrics := new_registry())
        server = TestServer(public.application(endpoints_of(metrics)))
        trial = {"text": "Hello", "policy": "llm"}
        headers = {"Authorization": f"Bearer {token}", "Host": host}
        async with public.api.running(), TestClient(server, headers=headers) as client:
            answers = {
                "metrics": await client.get("/metrics"),
                "api": await client.post("/v1/check", json={"input": "Hello"}),
                # Unlike the queue, the playground needs no broker.
                "console": await client.post("/console/api/playground", json=trial),
            }
        return {name: answer.status for name, answer in answers.items()}

    return asyncio.run(ask())

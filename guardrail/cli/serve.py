"""`guardrail serve`."""

import asyncio
from pathlib import Path

import click

from guardrail.cli.options import optional_config
from guardrail.cli.run import on_hangup, until_signalled
from guardrail.config.loading import load
from guardrail.worker.process import collect_rarely, prepare_to_serve


@click.command()
@optional_config
@click.option("--port", type=click.IntRange(0, 65535), help="In place of http.port (8080).")
def serve(config_path: Path | None, port: int | None) -> None:
    """Serve the HTTP API until SIGTERM or Ctrl-C. It needs no broker.

    Policies are loaded again on SIGHUP, and when the file changes.
    """
    until_signalled(_serve(config_path, port))


async def _serve(config_path: Path | None, port: int | None) -> None:
    from guardrail.api.operations import endpoints_of
    from guardrail.telemetry import logs
    from guardrail.worker.metrics import new_registry
    from guardrail.worker.reloading import Reloader
    from guardrail.worker.server import Server

    reloader = Reloader(config_path) if config_path else None
    on_hangup(reloader.request if reloader else lambda: None)
    config = as_written = load(config_path)
    if port is not None:
        config = config.model_copy(update={"http": config.http.model_copy(update={"port": port})})
    logs.configure(config.log_level)
    prepare_to_serve()
    server = Server(config, registry := new_registry(), preloaded=config.policy_names())
    async with server.running(endpoints_of(registry)) as url:
        log = logs.get_logger()
        log.info("started", url=url)
        if server.api.is_closed:
            log.warning("only health and metrics are served; set GUARDRAIL_HTTP_TOKEN")
        collect_rarely()
        if reloader:
            await reloader.run(as_written, [server.api.policies.prepare], registry)
        await asyncio.Event().wait()

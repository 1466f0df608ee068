"""`guardrail quarantine`: its subcommands and their options."""

import getpass
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from guardrail.cli.moments import TIME_HELP, milliseconds
from guardrail.cli.options import required_config

F = TypeVar("F", bound=Callable[..., Any])

_STATUSES = ("open", "confirmed", "false_positive", "missed_injection", "released")

_as_json = click.option("--json", "as_json", is_flag=True, help="Write JSON Lines.")


def _filters(command: F) -> F:
    options = [
        click.option("--pipeline"),
        click.option("--action", type=click.Choice(["block", "unreadable", "flag", "pass"])),
        click.option("--cause", help="Such as injection, pii or too_large."),
        click.option("--status", type=click.Choice(_STATUSES)),
        click.option("--reason", "group", help="A group of reasons, such as role_hijack."),
        click.option("--tenant", help="A tenant's name, or its pseudonym."),
        click.option("--text", help="Part of the excerpt, or the start of an id."),
        click.option("--min-score", type=click.FloatRange(0, 1)),
        click.option("--since", callback=milliseconds, help=TIME_HELP),
        click.option("--until", callback=milliseconds, help="The same."),
        click.option(
            "--drawn", is_flag=True, default=None, help="The random sample behind the estimates."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _user() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "unknown"


@click.group()
def quarantine() -> None:
    """Review blocked and sampled records, and release those that were blocked by mistake."""


@quarantine.command("list")
@required_config
@_filters
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True, help="0 for all.")
@_as_json
def list_items(config_path: Path, limit: int, as_json: bool, **filters: Any) -> None:
    """List items, the newest first."""
    from guardrail.cli import reviewing

    reviewing.with_service(config_path, reviewing.list_items, filters, limit, as_json)


@quarantine.command()
@required_config
@click.argument("item_id", metavar="ID")
@_as_json
def show(config_path: Path, item_id: str, as_json: bool) -> None:
    """Show an item's masked text, reasons and verdicts. The start of an id is enough."""
    from guardrail.cli import reviewing

    reviewing.with_service(config_path, reviewing.show, item_id, as_json)


@quarantine.command()
@required_config
@_filters
def export(config_path: Path, **filters: Any) -> None:
    """Write the reviewed items as labelled rows for eval, tune and train."""
    from guardrail.cli import reviewing

    reviewing.with_service(config_path, reviewing.export, filters)


@quarantine.command()
@required_config
@click.option("--limit", type=click.IntRange(1, 1000), default=50, show_default=True)
@_as_json
def alerts(config_path: Path, limit: int, as_json: bool) -> None:
    """List spikes, mostly flagged pipelines and suspected leaks, the newest first."""
    from guardrail.cli import reviewing
    from guardrail.console.alerts import AlertLog

    log = AlertLog()
    reviewing.with_service(config_path, reviewing.list_alerts, log, limit, as_json, alerts=log)


def _add_deed(name: str, meaning: str, delivers: bool) -> None:
    def command(
        config_path: Path, ids: tuple[str, ...], force: bool = False, wait: float = 0, **more: Any
    ) -> None:
        from guardrail.cli import reviewing

        request = reviewing.ReviewCommand(name, ids, force=force, wait=wait, **more)  # type: ignore[arg-type]
        reviewing.with_service(config_path, reviewing.decide, request)

    options = [
        required_config,
        click.argument("ids", metavar="ID...", nargs=-1, required=True),
        click.option("--why", default="", help="Kept with the verdict, with PII masked."),
        click.option("--who", default=_user, help="By default, your user name."),
        _as_json,
    ]
    if delivers:
        options += [
            click.option(
                "--force", is_flag=True, help="Even if it is old, or its sink is compacted."
            ),
            click.option(
                "--wait",
                type=click.FloatRange(0, 86_400),
                default=30,
                show_default=True,
                help="Seconds to wait for the monitor's answer. 0 only asks.",
            ),
        ]
    for option in reversed(options):
        command = option(command)
    quarantine.command(name, help=meaning)(command)


_add_deed("confirm", "Say that the guard was right.", delivers=False)
_add_deed("mark", "Say that the guard was wrong, and deliver nothing.", delivers=False)
_add_deed("release", "Say that a block was wrong, and deliver the masked record.", delivers=True)
_add_deed("retry", "Put unreadable records through the current policy.", delivers=True)

"""`guardrail demo`."""

import asyncio
import itertools
import json
from typing import TYPE_CHECKING, Any

import click

from guardrail.cli.run import started, until_signalled
from guardrail.cli.samples import LOGS, PROMPTS, SAMPLES, Sample
from guardrail.config.validation import validate

if TYPE_CHECKING:
    from guardrail.stream.client import Client
    from guardrail.stream.records import SourceRecord

_SINKS = {PROMPTS: "llm.prompts.clean", LOGS: "logs.clean"}
_QUARANTINE = "guardrail.quarantine"
_DEADLINE_SECONDS = 25
_COLOURS = {"pass": "green", "flag": "yellow", "block": "red", "unreadable": "magenta"}


@click.command()
@click.option("--keep", is_flag=True, help="Keep the broker and the traffic running until Ctrl-C.")
def demo(keep: bool) -> None:
    """Run the real worker on an embedded broker, with sample traffic."""
    from guardrail.stream.embedded import embedded_broker

    click.echo("Starting an embedded broker and the worker...", err=True)
    with embedded_broker() as address:
        until_signalled(_demonstrate(address, keep))


async def _demonstrate(address: str, keep: bool) -> None:
    from guardrail.stream.client import connected

    config = validate(
        {
            "kafka": {"bootstrap_servers": address},
            "pipelines": [
                {"name": "prompts", "source": PROMPTS, "sink": _SINKS[PROMPTS], "policy": "llm"},
                {"name": "logs", "source": LOGS, "sink": _SINKS[LOGS], "policy": "logs"},
            ],
            "http": {"port": 0},
            "log_level": "error",
        }
    )
    async with (
        started(config) as (_, url),
        connected(address, [*_SINKS.values(), _QUARANTINE]) as client,
    ):
        try:
            async with asyncio.timeout(_DEADLINE_SECONDS):
                for number, sample in enumerate(SAMPLES):
                    await _send(client, number, sample)
                    _show(sample, await client.receive())
                await _show_counters(url)
        except TimeoutError:
            raise click.ClickException("the worker did not answer in time") from None
        if keep:
            click.echo(f"\nBroker:  {address}\nMetrics: {url}/metrics")
            click.echo(f"Topics:  {', '.join([*_SINKS, *_SINKS.values(), _QUARANTINE])}")
            click.echo("Traffic keeps flowing. Press Ctrl-C to stop.")
            for number, sample in enumerate(itertools.cycle(SAMPLES)):
                await _send(client, number, sample)
                await asyncio.sleep(0.2)


async def _send(client: "Client", number: int, sample: Sample) -> None:
    await client.send(sample.topic, b"demo-%d" % number, sample.value)


def _show(sample: Sample, result: "SourceRecord") -> None:
    value = result.value or b""
    entry = json.loads(value) if result.topic == _QUARANTINE else None
    action = (
        entry["action"] if entry else (dict(result.headers)["guardrail-action"] or b"").decode()
    )
    label = click.style(action, fg=_COLOURS[action], bold=True)
    click.echo(f"\n{click.style(sample.title, bold=True)}: {label} -> {result.topic}")
    before = sample.value.decode("latin-1")
    click.echo(f"  before  {before if before.isprintable() else repr(sample.value)}")
    if entry:
        _show_quarantined(entry)
    else:
        click.echo(f"  after   {'(the same bytes)' if value == sample.value else value.decode()}")


def _show_quarantined(entry: dict[str, Any]) -> None:
    if entry["record"]:
        click.echo(f"  after   {entry['record']['value']['utf8']}")
    else:
        click.echo(f"  cause   {entry['cause']}; the bytes are kept in the unreadable topic")
    for reason in entry["reasons"]:
        click.echo("  reason  {group} +{weight} ({rule}) at {path} {start}:{end}".format(**reason))


async def _show_counters(url: str) -> None:
    from aiohttp import ClientSession
    from prometheus_client.parser import text_string_to_metric_families

    async with ClientSession() as session:
        while True:
            async with session.get(f"{url}/metrics") as response:
                text = await response.text()
            counters = [
                sample
                for family in text_string_to_metric_families(text)
                for sample in family.samples
                if family.type == "counter" and family.name.startswith("guardrail") and sample.value
            ]
            # A record is counted a moment after it can be read.
            settled = sum(each.value for each in counters if each.name == "guardrail_records_total")
            if settled >= len(SAMPLES):
                break
            await asyncio.sleep(0.05)
    click.secho("\nCounters, from /metrics", bold=True)
    for counter in counters:
        labels = ",".join(f'{name}="{value}"' for name, value in counter.labels.items())
        click.echo(f"  {counter.name}{{{labels}}} {counter.value:g}")

"""The `guardrail` command. Each subcommand has a module, and imports Kafka only if it runs."""

import click

from guardrail.cli.backtest import backtest
from guardrail.cli.check import check
from guardrail.cli.demo import demo
from guardrail.cli.evaluate import evaluate
from guardrail.cli.jobs import jobs
from guardrail.cli.mask import mask
from guardrail.cli.quarantine import quarantine
from guardrail.cli.run import run
from guardrail.cli.scan import scan
from guardrail.cli.serve import serve
from guardrail.cli.train import train
from guardrail.cli.tune import tune


@click.group(
    commands=[
        backtest,
        check,
        demo,
        evaluate,
        jobs,
        mask,
        quarantine,
        run,
        scan,
        serve,
        train,
        tune,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="guardrail-stream", prog_name="guardrail")
def main() -> None:
    """Score prompt injection and mask PII in LLM traffic and logs."""

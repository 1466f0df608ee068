"""`guardrail eval injection`."""

import json
from collections.abc import Callable
from pathlib import Path

import click

from guardrail.cli.measuring import (
    RateType,
    configured_policy,
    encoded,
    policy_option,
    replay_all,
    replaying_guard,
    scoring_guard,
    show,
    weigh_all,
)
from guardrail.cli.options import optional_config
from guardrail.errors import UserError
from guardrail.evaluation.gates import LEVELS, Gate, option_for
from guardrail.evaluation.labelled_files import read_texts_and_conversations
from guardrail.evaluation.rates import METRICS

_GATES = {f"{level}_{metric}": (level, metric) for level in LEVELS for metric in METRICS}


def _gate_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, (level, metric) in reversed(_GATES.items()):
        is_ceiling = metric == "fpr"
        text = f"The {'highest' if is_ceiling else 'lowest'} {METRICS[metric]}, {LEVELS[level]}."
        option = click.option(option_for(level, metric), name, type=RateType(is_ceiling), help=text)
        command = option(command)
    return command


@click.command()
@click.argument("files", nargs=-1)
@optional_config
@policy_option
@click.option("--json", "as_json", is_flag=True, help="Write the report as JSON.")
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also save the report as a page, with the trade-off curve.",
)
@_gate_options
def injection(
    files: tuple[str, ...],
    config_path: Path | None,
    policy: str,
    as_json: bool,
    page: Path | None,
    **limits: float | None,
) -> None:
    """Report recall, false positives, precision and F1 for prompt injection.

    FILES are JSON Lines or CSV, with "text" and "label" (injection or safe), and optionally "id",
    "source" and "channel".

    A JSON row may instead be a whole conversation: a request body with "messages", "input" or
    "contents", which is safe unless it has a "label". Each of its requests is replayed, and the
    shares of conversations that are flagged and stopped are reported apart.

    A RATE is written 0.01 or 1%; if one is not met, the exit code is 1.
    """
    from guardrail.evaluation import html_report, text_report
    from guardrail.evaluation.injection import InjectionReport

    if page:
        _check_page(page)
    gates = [Gate(*_GATES[name], limit) for name in _GATES if (limit := limits[name]) is not None]
    guard = scoring_guard(config_path, policy)
    texts, conversations = read_texts_and_conversations(files)
    replayer = replaying_guard(config_path, policy) if conversations else guard
    rows, replayed = weigh_all(texts, guard), replay_all(conversations, replayer)
    report = InjectionReport(rows, policy, configured_policy(config_path, policy), gates, replayed)
    if page:
        try:
            page.write_bytes(encoded(html_report.render(report, guard, replayer)))
        except OSError as error:
            raise UserError(f"{page}: {error.strerror}") from None
    show(json.dumps(report.as_json(), indent=2) + "\n" if as_json else text_report.render(report))
    for outcome in report.outcomes:
        click.echo(outcome, err=True)
    if not report.passed:
        raise SystemExit(1)


def _check_page(page: Path) -> None:
    """`--html *.csv` takes the first of the labelled files for the page."""
    if page.is_file() and page.stat().st_size and page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--html: {page} exists and is no .html file, so it is left as it is")

"""`guardrail tune`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import yaml

from guardrail.cli.measuring import RateType, policy_option, scoring_guard, show, weigh_all
from guardrail.cli.options import optional_config
from guardrail.errors import UserError
from guardrail.evaluation import tuning
from guardrail.evaluation.gates import LEVELS, Gate
from guardrail.evaluation.labelled_files import read_labelled
from guardrail.evaluation.rates import METRICS, Confusion, rows_to_support
from guardrail.evaluation.weighing import Weighed, confusion_at
from guardrail.policy import BUILT_IN, Policy

_CEILING = RateType(is_ceiling=True)


@click.command()
@click.argument("files", nargs=-1)
@optional_config
@policy_option
@click.option("--max-fpr", type=_CEILING, help="The share of safe rows to flag or block, at most.")
@click.option("--max-block-fpr", type=_CEILING, help="The share of safe rows to block, at most.")
def tune(
    files: tuple[str, ...],
    config_path: Path | None,
    policy: str,
    max_fpr: float | None,
    max_block_fpr: float | None,
) -> None:
    """Choose the injection thresholds, and print them as a policy.

    FILES hold labelled texts, as for `eval injection`. A RATE is written 0.01 or 1%. Without
    --max-fpr, flagging gets the best F1. If a rate can't be reached, the exit code is 1.
    """
    guard = scoring_guard(config_path, policy)
    rows = weigh_all(read_labelled(files), guard)
    settings = guard.policy.injection
    counts = confusion_at(rows, settings.flag_at)
    if not (counts.attacks and counts.harmless):
        lacking = "safe" if counts.attacks else "injection"
        raise UserError(f"tuning needs both labels, and no readable row is labelled {lacking}")
    current = tuning.Thresholds(settings.flag_at, settings.block_at)
    try:
        chosen = tuning.tune(rows, current, max_fpr, max_block_fpr)
    except tuning.UnreachableError as error:
        raise click.ClickException(str(error)) from None
    comments = "".join(f"# {line}\n" for line in _comments(rows, counts, current, chosen))
    show(comments + _policy_lines(policy, guard.policy, chosen))
    for warning in _warnings(counts, max_fpr, max_block_fpr):
        click.echo(f"Warning: {warning}", err=True)


def _comments(
    rows: Sequence[Weighed],
    counts: Confusion,
    current: tuning.Thresholds,
    chosen: tuning.Thresholds,
) -> Iterator[str]:
    yield f"Tuned on {counts.attacks:,} injection and {counts.harmless:,} safe rows."
    for name, old, new in zip(LEVELS.values(), current, chosen, strict=True):
        change = "as before" if new == old else f"was {old:.10g}"
        yield f"{name.capitalize()}, at {new:.10g} ({change}):"
        matrix = confusion_at(rows, new)
        for metric, heading in METRICS.items():
            yield f"  {heading:20} {matrix.rate(metric) or '-'}"
    yield "The intervals are at 95%. These rows chose the thresholds, so check them on others."


def _policy_lines(name: str, policy: Policy, chosen: tuning.Thresholds) -> str:
    """With every other setting that bears on the rates, so that the lines also work alone."""
    ours = policy.model_dump(mode="json")
    usual = Policy.named(name if name in BUILT_IN else "llm").model_dump(mode="json")

    def changed(section: str) -> dict[str, Any]:
        return {key: value for key, value in ours[section].items() if value != usual[section][key]}

    thresholds = {key: int(at) if at == int(at) else at for key, at in chosen._asdict().items()}
    others = {key: value for key, value in changed("injection").items() if key not in thresholds}
    sections = {"injection": thresholds | others, "limits": changed("limits")}
    settings = {section: values for section, values in sections.items() if values}
    return yaml.safe_dump({"policies": {name: settings}}, sort_keys=False, allow_unicode=True)


def _warnings(
    counts: Confusion, max_fpr: float | None, max_block_fpr: float | None
) -> Iterator[str]:
    if counts.unreadable:
        yield (
            f"{counts.unreadable:,} unreadable row(s) counted as misjudged when choosing, and are"
            " in none of the rates shown; `eval injection` lists them"
        )
    for level, limit in zip(LEVELS, (max_fpr, max_block_fpr), strict=True):
        if limit is None:
            continue
        gate = Gate(level, "fpr", limit)
        if not limit:
            yield f"no number of safe rows can support {gate} on other traffic"
        elif counts.harmless < (needed := rows_to_support(limit)):
            yield (
                f"{counts.harmless:,} safe row(s) are too few to support {gate};"
                f" that takes {needed:,} or more"
            )

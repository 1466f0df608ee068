"""`guardrail eval`."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click

from guardrail.cli.evaluate_claims import claims
from guardrail.cli.evaluate_injection import injection
from guardrail.cli.mask import masking_guard
from guardrail.cli.options import masking_options
from guardrail.cli.rows import longest_row, text_of
from guardrail.detectors.pii.rule import PiiFinding
from guardrail.errors import UserError
from guardrail.evaluation.pii import Labelled, PiiCounts, spans_in
from guardrail.files.rows import read_rows
from guardrail.guard import Guard
from guardrail.policy import Limits

_HEADINGS = {
    "by_instance": "By instance: each labelled value and each mask counts once",
    "by_record": "By record: one leaked value, or one false mask, fails a record",
}
_COLUMNS = ("labelled", "leaked", "false_masks", "precision", "recall", "f1", "leakage")


@click.group("eval", commands=[claims, injection])
def evaluate() -> None:
    """Measure the detectors on labelled files."""


@evaluate.command()
@click.argument("files", nargs=-1)
@masking_options
@click.option(
    "--predictions",
    metavar="FILE",
    help="Score these rows, as `mask --spans` writes them, instead of masking FILES.",
)
@click.option("--json", "as_json", is_flag=True, help="Write the report as JSON.")
def pii(
    files: tuple[str, ...],
    config_path: Path | None,
    policy: str,
    ner: bool,
    predictions: str | None,
    as_json: bool,
) -> None:
    """Report precision, recall, F1 and leakage for each type of PII.

    FILES have one JSON row per line: {"id", "text", "spans": [{"start", "end", "type"}]}. A row
    whose "source" starts with log/ is a log line.
    """
    batches = _labelled(files or ("-",))
    if predictions:
        pairs = _joined(chain.from_iterable(batches), predictions)
    else:
        pairs = _masked(batches, masking_guard(config_path, policy, ner))
    tally = PiiCounts()
    for row, masks in pairs:
        tally.add(row, masks)
    report = tally.report()
    if not report["records"]:
        raise UserError("there are no rows to score")
    click.echo(json.dumps(report, indent=2) if as_json else "\n".join(_lines(report)))


def _labelled(files: tuple[str, ...]) -> Iterator[list[Labelled]]:
    seen: set[str] = set()

    def parse(row: dict[str, Any], _line: int) -> Labelled:
        text = text_of(row)
        spans = spans_in(row, len(text))
        return Labelled(_new_id(row, "id", seen), text, spans, str(row.get("source", "")))

    for file in files:
        yield from read_rows(file, longest_row(Limits()), parse)


def _new_id(row: dict[str, Any], key: str, seen: set[str]) -> str:
    if not isinstance(row.get(key), str | int):
        raise ValueError(f'"{key}" must be a string or a whole number')
    if (row_id := str(row[key])) in seen:
        raise ValueError(f'an earlier row has the same "{key}"')
    seen.add(row_id)
    return row_id


def _masked(
    batches: Iterator[list[Labelled]], guard: Guard
) -> Iterator[tuple[Labelled, list[PiiFinding]]]:
    for rows in batches:
        for row, decision in zip(rows, guard.check_many([row.text for row in rows]), strict=True):
            if decision.action == "unreadable":
                click.echo(f"row {row.id}: {decision.cause}; scored as unmasked", err=True)
            yield row, [(span.start, span.end, span.type) for span in decision.spans if span.masked]


def _joined(rows: Iterator[Labelled], file: str) -> Iterator[tuple[Labelled, list[PiiFinding]]]:
    seen: set[str] = set()
    batches = read_rows(
        file,
        longest_row(Limits()),
        lambda row, _: (_new_id(row, "input_id", seen), spans_in(row, None)),
    )
    predicted = dict(chain.from_iterable(batches))
    for row in rows:
        if (masks := predicted.pop(row.id, None)) is None:
            raise UserError(f"{file}: there is no prediction for the id {row.id!r}")
        if any(end > len(row.text) for _, end, _ in masks):
            raise UserError(f"{file}: a span for the id {row.id!r} ends after its text")
        yield row, masks
    if predicted:
        first = next(iter(predicted))
        raise UserError(f"{file}: {len(predicted)} id(s) have no labelled row, such as {first!r}")


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"{report['records']:,} records"
    for key, heading in _HEADINGS.items():
        yield f"\n{heading}"
        yield f"{'type':16}" + "".join(f"{name.replace('_', ' '):>12}" for name in _COLUMNS)
        for group, rates in report[key].items():
            yield f"{group:16}" + "".join(f"{_cell(rates[name]):>12}" for name in _COLUMNS)
    if report["log_lines"]:
        rate = report["false_masks_per_1000_log_lines"]
        yield f"\nFalse masks per 1000 log lines: {rate:.2f}, in {report['log_lines']:,} lines"


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.1%}"

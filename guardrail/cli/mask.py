"""`guardrail mask`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from guardrail.cli.filtering import UNREADABLE, FileMasker
from guardrail.cli.options import input_file, load_guard, masking_options
from guardrail.cli.rows import answer_rows, write
from guardrail.errors import FileError, UserError
from guardrail.files.text import TextFile, open_text
from guardrail.guard import Guard
from guardrail.payloads.causes import UnreadableError
from guardrail.policy import Policy
from guardrail.results import Decision
from guardrail.worker.process import collect_rarely

_MOST_WARNINGS = 10
# A smaller file is done by the time that more processes have started.
_SHARED_BYTES = 4 * 1024 * 1024


@click.command()
@input_file
@masking_options
@click.option(
    "--spans", is_flag=True, help='Read rows of {"id", "text"}; also say where the PII was.'
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    help="Processes that share a large file. Each uses one core.",
)
def mask(
    file: str, config_path: Path | None, policy: str, ner: bool, spans: bool, workers: int
) -> None:
    """Mask PII in FILE or standard input: text, CSV, JSON Lines or JSON, gzipped or not."""
    guard = masking_guard(config_path, policy, ner)
    if spans:
        answer_rows(file, guard, _answer)
    else:
        with open_text(file) as source:
            _filter(source, guard, workers)


def masking_guard(config_path: Path | None, policy: str, ner: bool) -> Guard:
    changes = {"injection": {"enabled": False}, "pii": {"ner": True} if ner else {}}
    return load_guard(config_path, policy, changes)


def _answer(decision: Decision) -> dict[str, Any]:
    if decision.action == "unreadable":
        return {"masked_text": None, "spans": [], "action": "unreadable", "cause": decision.cause}
    return {
        "masked_text": decision.output,
        "spans": [
            {"start": span.start, "end": span.end, "type": span.type}
            for span in decision.spans
            if span.masked
        ],
        **({"unscanned": decision.unscanned} if decision.unscanned else {}),
    }


def _filter(source: TextFile, guard: Guard, workers: int) -> None:
    unreadable = 0

    def warn(line: int, cause: str) -> None:
        nonlocal unreadable
        unreadable += 1
        if unreadable <= _MOST_WARNINGS:
            click.echo(f"{source.name}, line {line}: {cause}", err=True)

    def emit(text: str) -> None:
        write(text.encode(source.encoding, source.errors))

    collect_rarely()
    masker = FileMasker(guard, source.errors, warn)
    try:
        try:
            for masked in _masked(source, masker, guard.policy, workers):
                emit(masked)
        except FileError:
            emit(masker.finish())
            raise
        emit(masker.finish())
    except UnreadableError as error:
        raise UserError(f"{source.name}, near line {masker.line}: {error.args[0]}") from None
    if masker.unscanned:
        click.echo(
            f"{masker.unscanned} record(s) hold a part that was admitted unscanned.", err=True
        )
    if unreadable:
        raise UserError(f"{unreadable} record(s) could not be inspected, and read {UNREADABLE}")


def _masked(source: TextFile, masker: FileMasker, policy: Policy, workers: int) -> Iterator[str]:
    # Each process would load the name model, and would number the masks by itself.
    is_shareable = not policy.pii.ner and "numbered" not in policy.pii.replace.values()
    if is_shareable and workers > 1 and source.size >= _SHARED_BYTES and hasattr(os, "fork"):
        from guardrail.cli.parallel import masked_in_parallel

        yield from masked_in_parallel(masker, source.chunks(), workers)
        return
    for chunk in source.chunks():
        yield masker.feed(chunk)
        # With a model the stream would wait for the end of the input.
        if policy.pii.ner or source.is_idle():
            yield masker.pause()

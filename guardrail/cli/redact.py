"""`guardrail redact`."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import orjson

from guardrail.cli.mask import masking_guard
from guardrail.cli.options import masking_options
from guardrail.cli.rows import write
from guardrail.errors import UserError

_PASSWORD = "GUARDRAIL_PDF_PASSWORD"
# These would be the same for every file of a folder.
_FATAL = ("missing_extra", "bad_string")
_NOTICEABLE = ("attachment", "signature", "xfa", "media")
_MOST_PROBLEMS = 10


@click.command()
@click.argument("source", metavar="IN", type=click.Path(path_type=Path))
@click.argument("destination", metavar="OUT", type=click.Path(path_type=Path))
@click.option("--string", "strings", multiple=True, help="A string to remove. Repeat it for more.")
@click.option("--no-pii", is_flag=True, help="Remove only the named strings.")
@click.option("--dry-run", is_flag=True, help="Print the log, and write no file.")
@masking_options
def redact(
    source: Path,
    destination: Path,
    strings: tuple[str, ...],
    no_pii: bool,
    dry_run: bool,
    config_path: Path | None,
    policy: str,
    ner: bool,
) -> None:
    """Remove named strings and PII from a PDF, or a folder of them, and verify the result.

    Prints one JSON log for each file. A file that can't be verified is not written, and the exit
    code is 1. A password comes from GUARDRAIL_PDF_PASSWORD, or a prompt.
    """
    from guardrail import pdf

    if no_pii and not strings:
        raise UserError("--no-pii leaves nothing to remove; name a string with --string")
    guard = None if no_pii else masking_guard(config_path, policy, ner)
    call = partial(pdf.redact, strings=strings, pii=not no_pii, guard=guard, dry_run=dry_run)
    is_folder, status = source.is_dir(), 0
    if is_folder:
        pairs = _pairs(source, destination)
    else:
        pairs = [(source, destination / source.name if destination.is_dir() else destination)]
    for number, (file, target) in enumerate(pairs, 1):
        name = click.format_filename(file)
        try:
            if is_folder and not dry_run:
                _make_folder(target.parent)
            log = _with_password(partial(call, file, target), name, f"{number}/{len(pairs)}")
        except pdf.PdfError as error:
            if error.cause in _FATAL:
                raise UserError(str(error)) from None
            hint = f"; set {_PASSWORD}" if error.cause == "wrong_password" else ""
            click.echo(f"Error: {name}: {error}{hint}", err=True)
            log, status = {"v": 1, "verified": False, "cause": error.cause}, 2
        else:
            _explain(name, log)
            status = max(status, int(not log["verified"]))
        if is_folder or status < 2:
            write(orjson.dumps({"file": name, **log}, option=orjson.OPT_APPEND_NEWLINE))
    sys.exit(status)


def _pairs(source: Path, destination: Path) -> list[tuple[Path, Path]]:
    if source.resolve().is_relative_to(destination.resolve()):
        raise UserError("the output folder holds the input; give it another name")
    found = sorted(
        file
        for file in source.rglob("*")
        if file.suffix.lower() == ".pdf"
        and not file.is_dir()
        and not file.name.startswith("._")  # macOS keeps a file's attributes in these
        and not file.resolve().is_relative_to(destination.resolve())
    )
    if not found:
        raise UserError(f"{click.format_filename(source)}: no PDF in this folder")
    return [(file, destination / file.relative_to(source)) for file in found]


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{click.format_filename(folder)}: {error.strerror}") from None


def _with_password(call: Callable[..., Any], name: str, label: str) -> dict[str, Any]:
    from tqdm import tqdm

    from guardrail.pdf import PdfError

    def attempt(password: str | None) -> dict[str, Any]:
        with tqdm(desc=label, unit="step", leave=False, disable=None, delay=0.5) as bar:

            def show(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            return dict(call(password=password, progress=show).as_dict())

    try:
        return attempt(os.environ.get(_PASSWORD))
    except PdfError as error:
        if error.cause != "wrong_password" or _PASSWORD in os.environ or not sys.stdin.isatty():
            raise
    return attempt(click.prompt(f"Password for {name}", hide_input=True, err=True))


def _explain(name: str, log: dict[str, Any]) -> None:
    for problem in log["problems"][:_MOST_PROBLEMS]:
        page = f", page {problem['page']}" if problem["page"] else ""
        what = " ".join(filter(None, (problem["type"], problem["reason"])))
        hint = " (install Tesseract)" if problem["reason"] == "tesseract_missing" else ""
        click.echo(f"{name}{page}: not verified: {problem['place']}: {what}{hint}", err=True)
    if lost := [kind for kind in _NOTICEABLE if kind in log["stripped"]]:
        click.echo(f"{name}: removed without inspection: {', '.join(lost)}", err=True)
    if log["not_found"]:
        click.echo(f"{name}: {len(log['not_found'])} named string(s) not found", err=True)
    if log["parts_left"]:
        click.echo(
            f"{name}: single words of {len(log['parts_left'])} named string(s) remain;"
            " name them too if they must go",
            err=True,
        )

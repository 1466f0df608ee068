"""`guardrail claims`."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from guardrail.claims import ClaimsError, PackSettings
from guardrail.cli.claims_rows import ClaimRow, claim_rows
from guardrail.cli.options import optional_config
from guardrail.cli.rows import write
from guardrail.config.loading import load
from guardrail.config.model import Config
from guardrail.errors import UserError
from guardrail.files.text import read_text

if TYPE_CHECKING:
    from guardrail.claims import Checker, Pack, Report

_OUTPUT = click.Path(dir_okay=False, path_type=Path)
_SUFFIXES = {"--markdown": (".md", ".markdown"), "--html": (".html", ".htm")}


class _FileFirst(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """In `--evidence a b c`, nothing says which of the paths is the text."""
        given = list(args)
        rest = super().parse_args(ctx, args)
        paths = list(ctx.params.get("paths") or ())
        at = next((at for at, each in enumerate(given) if each.startswith("--evidence")), 0)
        if len(paths) > 1 and paths[0] not in given[:at] and not ctx.resilient_parsing:
            raise click.UsageError("Give one FILE first, and the evidence after --evidence.", ctx)
        return rest


@click.command(cls=_FileFirst)
@click.argument("paths", nargs=-1, metavar="[FILE]")
@click.option(
    "--evidence", multiple=True, metavar="PATH…", help="Files or folders to check against."
)
@click.option("--pack", metavar="NAME", help="Check against this pack from the configuration.")
@click.option(
    "--batch", is_flag=True, help='FILE has rows of {"id", "claim" or "text", "evidence"}.'
)
@optional_config
@click.option("--markdown", type=_OUTPUT, help="Also save a verification log.")
@click.option("--html", type=_OUTPUT, help="Also save a page that colours the text by verdict.")
@click.option("--estimate", is_flag=True, help="Only say what the judge would cost; send nothing.")
def claims(
    paths: tuple[str, ...],
    evidence: tuple[str, ...],
    pack: str | None,
    batch: bool,
    config_path: Path | None,
    markdown: Path | None,
    html: Path | None,
    estimate: bool,
) -> None:
    """Check the claims in a text against evidence, and write one JSON row a claim.

    FILE is plain text or Markdown, and comes before --evidence. Evidence is text, Markdown, HTML,
    PDF or JSON Lines. Needs the claims extra.
    """
    file, *more = paths or ("-",)
    outputs = {
        option: path for option, path in (("--markdown", markdown), ("--html", html)) if path
    }
    if not (batch or evidence or pack):
        raise click.UsageError("Give the evidence, with --evidence or --pack.")
    if outputs and (batch or estimate):
        raise click.UsageError("--markdown and --html go with neither --batch nor --estimate.")
    sources = [Path(path) for path in (*evidence, *more)]
    _check_outputs(outputs, [Path(file), *sources])
    config = load(config_path) if config_path else Config()
    if estimate and not config.claims.judge:
        raise UserError("--estimate: there is no claims.judge in the configuration")
    with claims_errors_reported():
        checker = checker_for(config)
        rows = claim_rows(file) if batch else [_whole(file, config.claims.max_text_characters)]
        shared = _shared_pack(checker, config, pack, sources)
    if estimate:
        _estimate(checker, rows, shared)
    elif batch:
        _batch(checker, rows, shared)
    else:
        _single(checker, next(iter(rows)), shared, outputs)


def checker_for(config: Config) -> "Checker":
    from guardrail.claims import Checker

    return Checker(config.claims, policy=config.policy("logs"))


@contextmanager
def claims_errors_reported(place: str = "") -> Iterator[None]:
    try:
        yield
    except ClaimsError as error:
        is_local = place and error.cause != "model"
        raise UserError(f"{place}: {error}" if is_local else str(error)) from None


def _check_outputs(outputs: dict[str, Path], inputs: list[Path]) -> None:
    for option, path in outputs.items():
        if not path.parent.is_dir():
            raise UserError(f"{option}: there is no folder {path.parent}")
        is_input = path.exists() and any(each.exists() and each.samefile(path) for each in inputs)
        if is_input or (path.is_file() and path.suffix.lower() not in _SUFFIXES[option]):
            raise UserError(f"{option}: {path} is an input or another kind of file; it is kept")


def _whole(file: str, longest: int) -> ClaimRow:
    text = ""
    name, text = read_text(file, longest)
    return ClaimRow(None, text, False, None, name, {})


def _shared_pack(
    checker: "Checker", config: Config, name: str | None, paths: list[Path]
) -> "Pack | None":
    if name and (not paths or name not in config.claims.packs):
        return checker.pack(name)
    settings = config.claims.packs[name] if name else PackSettings()
    return checker.index(paths, settings) if paths else None


def _single(
    checker: "Checker", row: ClaimRow, pack: "Pack | None", outputs: dict[str, Path]
) -> None:
    from guardrail.claims.reports import markdown, page, wording

    with claims_errors_reported(row.place):
        report = row.checked(checker, pack)
    data = report.as_dict()
    for claim in data["claims"]:
        _write_row(claim)
    for option, path in outputs.items():
        render = page.render if option == "--html" else markdown.render
        try:
            path.write_bytes(render(report, row.place).encode("utf-8", "replace"))
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from None
    for claim, reason in report.skipped:
        click.echo(f"Not checked: {claim.id}, {claim.start}–{claim.end} ({reason})", err=True)
    tally = [f"{n} {wording.spaced(finding)}" for finding, n in wording.counts(report).items() if n]
    click.echo(": ".join(filter(None, (wording.headline(report), ", ".join(tally)))), err=True)
    _warn_of_judge(report, row)


def _batch(checker: "Checker", rows: Iterable[ClaimRow], pack: "Pack | None") -> None:
    """A row that can't be checked gets its cause, and the rest go on."""
    failed = False
    for row in rows:
        try:
            report = row.checked(checker, pack)
        except ClaimsError as error:
            if error.cause == "model":
                raise UserError(str(error)) from None
            failed = True
            click.echo(f"Error: {row.place}: {error}", err=True)
            unchecked: dict[str, Any] = {"grounded": None, "confidence": None, "claims": []}
            _write_row({"input_id": row.id, "v": 1, **unchecked, "cause": error.cause})
        else:
            _write_row({"input_id": row.id, **report.as_dict()})
            _warn_of_judge(report, row)
    if failed:
        raise SystemExit(2)


def _estimate(checker: "Checker", rows: Iterable[ClaimRow], pack: "Pack | None") -> None:
    total: dict[str, Any] = {"calls": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0}
    for row in rows:
        with claims_errors_reported(row.place):
            estimate = checker.estimate(row.text, row.evidence_or(pack), as_claim=row.is_claim)
        for key, value in estimate._asdict().items():
            total[key] = None if None in (value, total[key]) else round(total[key] + value, 8)
    _write_row(total)


def _warn_of_judge(report: "Report", row: ClaimRow) -> None:
    from guardrail.claims.reports.wording import judge_note

    if note := judge_note(report):
        click.echo(f"{row.place}: {note}", err=True)


def _write_row(row: dict[str, Any]) -> None:
    write((json.dumps(row, ensure_ascii=False) + "\n").encode("utf-8", "backslashreplace"))

"""`guardrail train`."""

import math
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import filter as matching
from pathlib import Path

import click

from guardrail.errors import UserError
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.labelled_files import read_labelled
from guardrail.files.writing import write_atomically

_HEAVIEST_SOURCE = 100


@click.command()
@click.argument("files", nargs=-1)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The model file to write.",
)
@click.option(
    "--base",
    default="builtin",
    show_default=True,
    metavar="builtin|none|FILE",
    help="The model to start from. With none, FILES are all that the new one knows.",
)
@click.option(
    "--weight",
    "weighted",
    multiple=True,
    metavar="SOURCE=NUMBER",
    help="How much a source's rows count; 1 by default, and 0 leaves it out. * is a wildcard.",
)
def train(files: tuple[str, ...], output: Path, base: str, weighted: tuple[str, ...]) -> None:
    """Teach the injection model your own labelled rows.

    FILES hold labelled texts, as for `eval injection`. Name the result in injection.model.
    """
    from guardrail.detectors.injection.learned.storage import load_model, to_bytes
    from guardrail.evaluation import training

    if output.resolve() in (Path(file).resolve() for file in files):
        raise UserError("--output names one of the files to learn from")
    start = None if base == "none" else load_model(base)
    rows = read_labelled(files)
    weights = _weights(weighted, rows)
    rows = [row for row in rows if weights.get(row.source, 1)]
    attacks = sum(row.is_injection for row in rows)
    if not rows:
        raise UserError("there are no rows to learn from")
    if not start and attacks in (0, len(rows)):
        raise UserError("--base none needs rows of both labels")
    click.echo(
        f"Learning from {attacks:,} injection and {len(rows) - attacks:,} safe rows", err=True
    )
    model = training.adapt(start, rows, weights) if start else training.train(rows, weights)
    _write(output, to_bytes(model))
    click.echo(f"Wrote {output}. Check it with `guardrail eval injection` on other rows.", err=True)


def _weights(weighted: Sequence[str], rows: Sequence[LabelledText]) -> dict[str, float]:
    sources = sorted({row.source for row in rows})
    weights: dict[str, float] = {}
    for each in weighted:
        pattern, _, number = each.rpartition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not (pattern and 0 <= weight <= _HEAVIEST_SOURCE):
            raise UserError(f"--weight takes SOURCE=NUMBER, from 0 to {_HEAVIEST_SOURCE}")
        if not (named := matching(sources, pattern)):
            nearest = "".join(
                f"; did you mean '{x}'?" for x in get_close_matches(pattern, sources, 1)
            )
            raise UserError(f"--weight: no row has the source '{pattern}'{nearest}")
        weights |= dict.fromkeys(named, weight)
    return weights


def _write(path: Path, data: bytes) -> None:
    """All at once, since a worker may be about to load the file."""
    try:
        write_atomically(path, data)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None

"""`guardrail eval claims`."""

import json
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from guardrail.cli.claims import checker_for, claims_errors_reported
from guardrail.cli.claims_rows import ClaimRow, claim_rows
from guardrail.cli.options import optional_config
from guardrail.cli.rows import write
from guardrail.config.loading import load
from guardrail.config.model import Config
from guardrail.errors import UserError
from guardrail.evaluation.claims import VERDICTS, ClaimCounts, render

if TYPE_CHECKING:
    from guardrail.claims import Checker


@click.command()
@click.argument("files", nargs=-1)
@optional_config
@click.option("--limit", type=click.IntRange(1), help="Take only so many rows from each file.")
@click.option("--json", "as_json", is_flag=True, help="Write the report as JSON.")
def claims(
    files: tuple[str, ...], config_path: Path | None, limit: int | None, as_json: bool
) -> None:
    """Report the claim checker's accuracy and CPU time, for each source.

    FILES are JSON Lines. A row is {"claim", "evidence", "label"}, with a label of supported,
    contradicted or insufficient; or {"text", "evidence", "faithful"}; or {"text", "checkworthy"}.
    """
    from tqdm import tqdm

    config = load(config_path) if config_path else Config()
    rows, tally = list(_labelled(files or ("-",), limit)), ClaimCounts()
    with claims_errors_reported():
        checker = checker_for(config)
        if any(row.evidence for _, row in rows):
            # Loading the models is no part of a claim's time.
            checker.check_claim("Water is wet.", ["Water is wet."])
    for source, row in tqdm(rows, unit="row", leave=False, disable=None):
        with claims_errors_reported(row.place):
            _measure(row, source, checker, config, tally)
    report = tally.as_json()
    text = json.dumps(report, indent=2) + "\n" if as_json else render(report)
    write(text.encode("utf-8", "backslashreplace"))


def _labelled(files: tuple[str, ...], limit: int | None) -> Iterator[tuple[str, ClaimRow]]:
    for file in files:
        for row in islice(claim_rows(file), limit):
            if row.is_claim and row.fields.get("label") not in VERDICTS:
                raise UserError(f'{row.place}: "label" must be one of {", ".join(VERDICTS)}')
            truth = row.fields.get("faithful", row.fields.get("checkworthy"))
            if not row.is_claim and not isinstance(truth, bool):
                raise UserError(f'{row.place}: "faithful" or "checkworthy" must be true or false')
            yield str(row.fields.get("source") or Path(file).name), row


def _measure(
    row: ClaimRow, source: str, checker: "Checker", config: Config, tally: ClaimCounts
) -> None:
    from guardrail.claims.extraction.claims import extract

    if not row.is_claim and "faithful" not in row.fields:
        checked, _ = extract(row.text, config.claims)
        tally.add_sentence(source, row.fields["checkworthy"], bool(checked))
        return
    start = time.process_time()
    report = row.checked(checker)
    tally.add_time(source, time.process_time() - start, len(report.claims))
    if row.is_claim:
        tally.add_claim(source, row.fields["label"], report.claims[0].finding)
    else:
        tally.add_answer(source, row.fields["faithful"], report.grounded)

"""Rows of claims or texts, each with its evidence."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from guardrail.claims import ClaimsError
from guardrail.cli.rows import longest_row
from guardrail.errors import UserError
from guardrail.files.rows import id_of, read_rows
from guardrail.policy import Limits

if TYPE_CHECKING:
    from guardrail.claims import Checker, Pack, Report


class ClaimRow(NamedTuple):
    """A row holds one text or claim, with its evidence and its place in the file."""

    id: Any
    text: str
    is_claim: bool
    evidence: Any
    place: str
    fields: dict[str, Any]

    def evidence_or(self, pack: "Pack | None") -> Any:
        if not self.evidence and pack is None:
            raise ClaimsError("empty_evidence", '"evidence" is missing or empty')
        return (
            [self.evidence]
            if self.evidence and isinstance(self.evidence, str)
            else self.evidence or pack
        )

    def checked(self, checker: "Checker", pack: "Pack | None" = None) -> "Report":
        check = checker.check_claim if self.is_claim else checker.check
        return check(self.text, self.evidence_or(pack))


def claim_rows(file: str) -> Iterator[ClaimRow]:
    name = "standard input" if file == "-" else file

    def parse(row: dict[str, Any], line: int) -> ClaimRow:
        given = [key for key in ("claim", "text") if row.get(key) is not None]
        if len(given) != 1:
            raise ValueError('give either "claim" or "text"')
        if not isinstance(text := row[given[0]], str):
            raise ValueError(f'"{given[0]}" must be a string')
        place = f"{name}, line {line}"
        return ClaimRow(id_of(row, line), text, given == ["claim"], row.get("evidence"), place, row)

    rows = chain.from_iterable(read_rows(file, longest_row(Limits()), parse))
    if (first := next(rows, None)) is None:
        raise UserError(f"{name}: there are no rows")
    yield first
    yield from rows

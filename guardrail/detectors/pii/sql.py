"""SQL INSERT statements, whose column list says what each value holds."""

from collections.abc import Callable, Iterator

import regex

from guardrail.detectors.pii.rule import CuedRule
from guardrail.detectors.pii.tables import Table, in_cells
from guardrail.detectors.text.patterns import Pattern

INSERT = Pattern(
    trigger=r"insert\s+into\s",
    confirm=(
        r"(?i:insert\s{1,4}into\s{1,4}[^\s(]{1,100}+\s{0,8})"
        r"\((?P<columns>[^()]{1,2000}+)\)\s{0,40}(?i:values)"
    ),
    before=19,
)
_CELL = (
    r"\s*+(?:[NE]?'(?P<cell>(?:[^']|''){0,10000}+)'[^,()']*+"
    r"|(?P<cell>(?:[^,()']|\([^()]*+\))*+))"
)
_ROW = regex.compile(rf"[\s,]{{0,80}}+\({_CELL}(?:,{_CELL})*+\)")
_PARAMETER = regex.compile(r"\s*(?:\?|\$\d+|[:@]\w+|\w+\(.*)")


def inserts(
    text: str, hits: list[int], cue_of: Callable[[str], CuedRule | None]
) -> Iterator[Table]:
    done = 0
    for header in INSERT.matches(text, hits):
        names = [name.strip(' \t\r\n"`[]') for name in header["columns"].split(",")]
        columns = {index: cue for index, name in enumerate(names) if (cue := cue_of(name))}
        if not columns or header.start() < done:
            continue
        table = Table(header.start(), header.end(), header.end())
        while row := _ROW.match(text, table.end, partial=True):
            done = row.end()
            if row.partial:
                table.open_at = row.start()
                break
            cells = [
                (
                    start,
                    start if text[start - 1] != "'" and _PARAMETER.match(text, start, end) else end,
                )
                for start, end in row.spans("cell")
            ]
            table.findings += in_cells(text, cells, columns)
            table.add_row(*row.span())
        yield table

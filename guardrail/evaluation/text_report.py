"""The injection report, for a terminal. It names rows and never shows their text."""

from collections.abc import Iterator, Sequence

from guardrail.evaluation.gates import LEVELS, Level
from guardrail.evaluation.injection import InjectionReport
from guardrail.evaluation.rates import INTERVALS, METRICS
from guardrail.evaluation.weighing import Weighed

_MOST_LISTED = 20


def render(report: InjectionReport) -> str:
    return "\n".join(_lines(report)) + "\n"


def _lines(report: InjectionReport) -> Iterator[str]:
    counts = report.pooled["flagged"]
    yield (
        f"Policy {_shown(report.policy_name)} ({report.policy_version}) on {len(report.rows):,}"
        f" rows: {counts.attacks:,} injection, {counts.harmless:,} safe,"
        f" {counts.unreadable:,} unreadable"
    )
    for level in LEVELS:
        yield from _level(report, level)
    yield f"\n{INTERVALS}"
    yield from _listed(report, "False positives", report.false_positives)
    yield from _listed(report, "Missed attacks", report.missed)
    yield from _listed(report, "Unreadable, and in no rate above", report.unreadable)


def _level(report: InjectionReport, level: Level) -> Iterator[str]:
    matrix = report.pooled[level]
    yield f"\n{LEVELS[level].capitalize()}: a weight of {report.thresholds[level]:.10g} or more\n"
    yield from _aligned(
        [
            ["labelled", "caught", "not caught"],
            ["injection", f"{matrix.tp:,}", f"{matrix.fn:,}"],
            ["safe", f"{matrix.fp:,}", f"{matrix.tn:,}"],
        ]
    )
    yield ""
    groups = [("all rows", report.pooled)]
    for kind, split in (("channel", report.by_channel), ("source", report.by_source)):
        if len(split) > 1:
            groups += [(f"{kind} {_shown(name)}", each) for name, each in split.items()]
    table = [["", "injection", "safe", *METRICS.values()]]
    for name, matrices in groups:
        matrix = matrices[level]
        rates = (str(matrix.rate(metric) or "-") for metric in METRICS)
        table.append([name, f"{matrix.attacks:,}", f"{matrix.harmless:,}", *rates])
    yield from _aligned(table)


def _listed(report: InjectionReport, heading: str, rows: Sequence[Weighed]) -> Iterator[str]:
    if not rows:
        return
    yield f"\n{heading}: {len(rows):,}"
    for each in rows[:_MOST_LISTED]:
        reasons = dict.fromkeys(f"{r.group}/{r.rule} {r.weight:g}" for r in each.reasons)
        why = each.cause or ", ".join(reasons) or "no reason found"
        yield f"  {_shown(each.row.id)} ({_shown(each.row.source)}): {report.action(each)}; {why}"
    if len(rows) > _MOST_LISTED:
        yield f"  and {len(rows) - _MOST_LISTED:,} more, which --json lists"


def _aligned(table: list[list[str]]) -> Iterator[str]:
    first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
    for name, *cells in table:
        yield "  ".join(["", name.ljust(first), *map(str.rjust, cells, others)])


def _shown(name: str) -> str:
    """A name from a file must not be able to steer the terminal."""
    return name if name.isprintable() else ascii(name)

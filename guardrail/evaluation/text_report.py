"""The injection report, for a terminal. It names rows and never shows their text."""

from collections.abc import Iterator, Sequence

from guardrail.evaluation.conversation_report import SHARES, SHARES_NOTE, ConversationReport
from guardrail.evaluation.gates import LEVELS, Level
from guardrail.evaluation.injection import InjectionReport
from guardrail.evaluation.rates import INTERVALS, METRICS
from guardrail.evaluation.replaying import Replayed
from guardrail.evaluation.weighing import Weighed

_MOST_LISTED, _MOST_CAUSES, _MOST_FINDINGS = 20, 10, 2


def render(report: InjectionReport) -> str:
    policy = f"Policy {_shown(report.policy_name)} ({report.policy_version})"
    parts = [_texts(report, policy)] if report.rows or not report.conversations else []
    if report.conversations:
        parts.append(_conversations(report.conversations, policy))
    return "\n\n".join(map("\n".join, parts)) + "\n"


def _texts(report: InjectionReport, policy: str) -> Iterator[str]:
    counts = report.pooled["flagged"]
    yield (
        f"{policy} on {len(report.rows):,} rows: {counts.attacks:,} injection,"
        f" {counts.harmless:,} safe, {counts.unreadable:,} unreadable"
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
    yield from _rest(len(rows) - _MOST_LISTED)


def _conversations(report: ConversationReport, policy: str) -> Iterator[str]:
    yield (
        f"{policy} on {len(report.rows):,} conversations of {report.requests:,} requests:"
        f" {len(report.attacks):,} injection, {len(report.safe):,} safe"
    )
    for label, pooled in report.pooled.items():
        groups = [("all", pooled)]
        if len(sources := report.by_source[label]) > 1:
            groups += [(f"source {_shown(name)}", each) for name, each in sources.items()]
        table = [["", label, *SHARES.values()]]
        for name, shares in groups:
            table.append([name, f"{shares.total:,}", *(str(shares.rate(each)) for each in SHARES)])
        yield f"\nConversations labelled {label}\n"
        yield from _aligned(table)
    yield f"\n{SHARES_NOTE}"
    if report.causes:
        yield "\nThe commonest causes, by the safe conversations that they touch\n"
        table = [["cause", "role", "field", SHARES["flagged"], SHARES["stopped"]]]
        for cause, *counts in report.causes[:_MOST_CAUSES]:
            names = [str(cause), cause.role or "-", cause.field or "-"]
            table.append([*names, *(f"{count:,}" for count in counts)])
        yield from _aligned(table, names=3)
        yield from _rest(len(report.causes) - _MOST_CAUSES)
    yield from _listed_conversations("Safe conversations that did not pass", report.false_positives)
    yield from _listed_conversations("Conversations with a missed attack", report.missed)


def _listed_conversations(heading: str, rows: Sequence[Replayed]) -> Iterator[str]:
    if not rows:
        return
    yield f"\n{heading}: {len(rows):,}"
    for each in rows[:_MOST_LISTED]:
        found = [f"{it.cause} at {it.path}" if it.path else str(it.cause) for it in each.findings]
        why = ", ".join(found[:_MOST_FINDINGS]) or "no reason found"
        if len(found) > _MOST_FINDINGS:
            why += f" and {len(found) - _MOST_FINDINGS:,} more"
        row = each.conversation
        yield f"  {_shown(row.id)} ({_shown(row.source)}): {each.action}; {why}"
    yield from _rest(len(rows) - _MOST_LISTED)


def _rest(count: int) -> Iterator[str]:
    if count > 0:
        yield f"  and {count:,} more, which --json lists"


def _aligned(table: list[list[str]], names: int = 1) -> Iterator[str]:
    """The first `names` columns are set to the left, and the figures after them to the right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        left = map(str.ljust, cells[:names], widths)
        yield "  ".join(["", *left, *map(str.rjust, cells[names:], widths[names:])])


def _shown(name: str) -> str:
    """A name from a file must not be able to steer the terminal."""
    return name if name.isprintable() else ascii(name)

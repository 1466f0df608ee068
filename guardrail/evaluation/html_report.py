"""The injection report, as one HTML page that loads nothing and runs nothing."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

from guardrail.evaluation import excerpts
from guardrail.evaluation.chart import trade_off
from guardrail.evaluation.conversation_report import SHARES, SHARES_NOTE, ConversationReport
from guardrail.evaluation.gates import LEVELS, Level
from guardrail.evaluation.injection import InjectionReport, Matrices
from guardrail.evaluation.rates import INTERVALS, METRICS, Rate, percent
from guardrail.evaluation.replaying import Replayed
from guardrail.evaluation.weighing import Weighed
from guardrail.guard import Guard

_MOST_LISTED, _MOST_CAUSES, _MOST_FINDINGS = 200, 20, 3
# The rows are attacks by trade. Should one ever get past the escaping, it can do nothing.
_CONTENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_HEADINGS = {name: text[0].upper() + text[1:] for name, text in METRICS.items()}


def render(report: InjectionReport, guard: Guard, replayer: Guard | None = None) -> str:
    """The guards mask the excerpts, since a report gets passed around.

    `replayer` is the one that judged the conversations, if that was not `guard`.
    """
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_CONTENT_POLICY}">',
            '<link rel="icon" href="data:,">',
            f"<title>Injection report: {escape(report.policy_name)}</title>",
            f"<style>\n{style}</style>\n<main>",
            *_body(report, guard, replayer or guard),
            "</main>\n</html>\n",
        ]
    )


def _body(report: InjectionReport, guard: Guard, replayer: Guard) -> Iterator[str]:
    counts, conversations, subjects = report.pooled["flagged"], report.conversations, []
    if has_texts := bool(report.rows or not conversations):
        subjects.append(
            f"{len(report.rows):,} rows: {counts.attacks:,} injection, {counts.harmless:,} safe,"
            f" {counts.unreadable:,} unreadable"
        )
    if conversations:
        subjects.append(
            f"{len(conversations.rows):,} conversations of {conversations.requests:,} requests:"
            f" {len(conversations.attacks):,} injection, {len(conversations.safe):,} safe"
        )
    yield (
        f'<h1>Injection report</h1><p class="note">Policy <b>{escape(report.policy_name)}</b>'
        f" ({report.policy_version}) on {'; and on '.join(subjects)}.</p>"
    )
    for outcome in report.outcomes:
        yield f'<p class="gate {"ok" if outcome.passed else "failed"}">{escape(str(outcome))}</p>'
    if conversations:
        yield from _conversations(conversations)
    if has_texts:
        yield "<h2>Lone texts</h2>" * bool(conversations)
        yield from _texts(report)
    # The long lists come last, so that they hide no figure.
    if conversations:
        alarms, missed = conversations.false_positives, conversations.missed
        yield from _conversation_rows("Safe conversations that did not pass", alarms, replayer)
        yield from _conversation_rows("Conversations with a missed attack", missed, replayer)
    yield from _rows("False positives", report.false_positives, report, guard)
    yield from _rows("Missed attacks", report.missed, report, guard)
    yield from _rows("Unreadable, and in no rate above", report.unreadable, report, guard)


def _texts(report: InjectionReport) -> Iterator[str]:
    counts = report.pooled["flagged"]
    yield f'<div class="levels">{"".join(_card(report, level) for level in LEVELS)}</div>'
    yield f'<p class="note">{escape(INTERVALS)}</p><h2>The trade-off</h2>'
    if counts.attacks and counts.harmless:
        yield '<p class="note">Each step is a threshold. The crosses are the intervals.</p>'
        yield f'<div class="panel">{trade_off(report)}</div>'
    else:
        yield '<p class="note">The curve needs rows of both labels.</p>'
    yield from _groups("Channel", report.by_channel)
    yield from _groups("Source", report.by_source)


def _card(report: InjectionReport, level: Level) -> str:
    matrix = report.pooled[level]
    rates = "".join(
        f"<div><dt>{name}</dt><dd>{_rate(matrix.rate(metric))}</dd></div>"
        for metric, name in _HEADINGS.items()
    )
    return (
        f'<section class="panel {level}"><h3>{LEVELS[level].capitalize()}'
        f" <small>a weight of {report.thresholds[level]:.10g} or more</small></h3><dl>{rates}</dl>"
        '<table class="figures"><tr><th>Labelled<th>Caught<th>Not caught'
        f'<tr><th>injection<td class="right">{matrix.tp:,}<td class="wrong">{matrix.fn:,}'
        f'<tr><th>safe<td class="wrong">{matrix.fp:,}<td class="right">{matrix.tn:,}'
        "</table></section>"
    )


def _rate(rate: Rate | None) -> str:
    return f"{percent(rate.value)}<small>{rate.interval}</small>" if rate else "–"


def _groups(kind: str, groups: dict[str, Matrices]) -> Iterator[str]:
    yield f'<h2>By {kind.lower()}</h2><div class="panel"><table class="figures"><tr><td colspan=3>'
    for level, name in LEVELS.items():
        yield f'<th colspan=4 class="level {level}">{name.capitalize()}'
    yield f"<tr><th>{kind}<th>Injection<th>Safe" + _cells("th", [*_HEADINGS.values()] * 2)
    for group, matrices in groups.items():
        counts = matrices["flagged"]
        rates = [_rate(matrices[level].rate(metric)) for level in LEVELS for metric in METRICS]
        yield f"<tr><th>{escape(group)}"
        yield _cells("td", [f"{counts.attacks:,}", f"{counts.harmless:,}", *rates])
    yield "</table></div>"


def _rows(
    heading: str, rows: Sequence[Weighed], report: InjectionReport, guard: Guard
) -> Iterator[str]:
    if not rows:
        return
    yield from _list_head(heading, len(rows))
    for each in rows[:_MOST_LISTED]:
        row, action = each.row, report.action(each)
        reasons = dict.fromkeys(
            f"{escape(reason.group)} {reason.weight:g}<small>{escape(reason.rule)}</small>"
            for reason in each.reasons
        )
        cells = [
            f"{escape(row.id)}<small>{escape(row.source)}, {row.channel}</small>",
            f'<span class="action {action}">{action}</span>',
            escape(each.cause or "") or "".join(reasons) or "<small>no reason found</small>",
            "" if each.weight is None else excerpts.of_text(row, guard),
        ]
        yield "<tr>" + _cells("td", cells)
    yield "</table></div></details>"


def _conversations(report: ConversationReport) -> Iterator[str]:
    for label, pooled in report.pooled.items():
        rates = "".join(
            f"<div><dt>{heading.capitalize()}</dt><dd>{_rate(pooled.rate(name))}</dd></div>"
            for name, heading in SHARES.items()
        )
        yield f'<h2>Conversations labelled {label}</h2><div class="panel"><dl>{rates}</dl>'
        yield '<table class="figures"><tr><th>Source<th>Conversations'
        yield _cells("th", map(str.capitalize, SHARES.values()))
        for source, shares in report.by_source[label].items():
            yield f"<tr><th>{escape(source)}"
            yield _cells("td", [f"{shares.total:,}", *(_rate(shares.rate(it)) for it in SHARES)])
        yield "</table></div>"
    yield f'<p class="note">{escape(SHARES_NOTE)}</p>'
    if report.causes:
        yield "<h2>The commonest causes, by the safe conversations that they touch</h2>"
        yield _shortened(len(report.causes), _MOST_CAUSES)
        yield '<div class="panel"><table class="causes"><tr><th>Group<th>Rule<th>Role<th>Field'
        yield _cells("th", [SHARES[name].capitalize() for name in ("flagged", "stopped")])
        for cause, *counts in report.causes[:_MOST_CAUSES]:
            names = (escape(name) or "–" for name in cause)
            yield "<tr>" + _cells("td", [*names, *(f"{count:,}" for count in counts)])
        yield "</table></div>"


def _conversation_rows(heading: str, rows: Sequence[Replayed], guard: Guard) -> Iterator[str]:
    if not rows:
        return
    yield from _list_head(heading, len(rows))
    for each in rows[:_MOST_LISTED]:
        reasons = [
            f"{escape(found.cause.group)} {f'{found.weight:g}' if found.weight else ''}"
            f"<small>{escape(found.cause.rule)}</small>"
            f"<small>{escape(found.path)} {found.cause.role}</small>"
            for found in each.findings[:_MOST_FINDINGS]
        ]
        if len(each.findings) > _MOST_FINDINGS:
            reasons.append(f"and {len(each.findings) - _MOST_FINDINGS:,} more")
        cells = [
            f"{escape(each.conversation.id)}<small>{escape(each.conversation.source)}</small>",
            f'<span class="action {each.action}">{each.action}</span>'
            + f"<small>{SHARES['removed']}</small>" * each.removed,
            "".join(reasons) or "<small>no reason found</small>",
            excerpts.of_conversation(each, guard),
        ]
        yield "<tr>" + _cells("td", cells)
    yield "</table></div></details>"


def _list_head(heading: str, count: int) -> Iterator[str]:
    yield f"<details open><summary><h2>{heading}: {count:,}</h2></summary>"
    yield _shortened(count, _MOST_LISTED)
    yield '<div class="panel"><table class="rows"><tr><th>Row<th>Action<th>Why<th>Masked excerpt'


def _shortened(count: int, most: int) -> str:
    note = f'<p class="note">The first {most}. <code>--json</code> lists them all.</p>'
    return note if count > most else ""


def _cells(tag: str, contents: Iterable[str]) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for content in contents)

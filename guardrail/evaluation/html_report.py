"""The injection report, as one HTML page that loads nothing and runs nothing."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

from guardrail.evaluation.chart import trade_off
from guardrail.evaluation.gates import LEVELS, Level
from guardrail.evaluation.injection import InjectionReport, Matrices
from guardrail.evaluation.rates import INTERVALS, METRICS, Rate, percent
from guardrail.evaluation.weighing import Weighed
from guardrail.guard import Guard

_MOST_LISTED = 200
_EXCERPT_CHARS, _LEAD_CHARS = 280, 80
# The rows are attacks by trade. Should one ever get past the escaping, it can do nothing.
_CONTENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_HEADINGS = {name: text[0].upper() + text[1:] for name, text in METRICS.items()}


def render(report: InjectionReport, guard: Guard) -> str:
    """`guard` masks the excerpts, since a report gets passed around."""
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_CONTENT_POLICY}">',
            '<link rel="icon" href="data:,">',
            f"<title>Injection report: {escape(report.policy_name)}</title>",
            f"<style>\n{style}</style>\n<main>",
            *_body(report, guard),
            "</main>\n</html>\n",
        ]
    )


def _body(report: InjectionReport, guard: Guard) -> Iterator[str]:
    counts = report.pooled["flagged"]
    yield (
        f'<h1>Injection report</h1><p class="note">Policy <b>{escape(report.policy_name)}</b>'
        f" ({report.policy_version}) on {len(report.rows):,} rows: {counts.attacks:,} injection,"
        f" {counts.harmless:,} safe, {counts.unreadable:,} unreadable.</p>"
    )
    for outcome in report.outcomes:
        yield f'<p class="gate {"ok" if outcome.passed else "failed"}">{escape(str(outcome))}</p>'
    yield f'<div class="levels">{"".join(_card(report, level) for level in LEVELS)}</div>'
    yield f'<p class="note">{escape(INTERVALS)}</p><h2>The trade-off</h2>'
    if counts.attacks and counts.harmless:
        yield '<p class="note">Each step is a threshold. The crosses are the intervals.</p>'
        yield f'<div class="panel">{trade_off(report)}</div>'
    else:
        yield '<p class="note">The curve needs rows of both labels.</p>'
    yield from _groups("Channel", report.by_channel)
    yield from _groups("Source", report.by_source)
    yield from _rows("False positives", report.false_positives, report, guard)
    yield from _rows("Missed attacks", report.missed, report, guard)
    yield from _rows("Unreadable, and in no rate above", report.unreadable, report, guard)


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
    yield f"<details open><summary><h2>{heading}: {len(rows):,}</h2></summary>"
    if len(rows) > _MOST_LISTED:
        yield f'<p class="note">The first {_MOST_LISTED}. <code>--json</code> lists them all.</p>'
    yield '<div class="panel"><table class="rows"><tr><th>Row<th>Action<th>Why<th>Masked excerpt'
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
            "" if each.weight is None else _excerpt(each, guard),
        ]
        yield "<tr>" + _cells("td", cells)
    yield "</table></div></details>"


def _excerpt(each: Weighed, guard: Guard) -> str:
    """The masked text around the heaviest reason, or else its beginning."""
    decision = guard.check(each.row.text, channel=each.row.channel)
    text, start, end = decision.output or "", 0, 0
    if copy := decision.review_copy:
        text = copy.text
        if heaviest := max(copy.reasons, key=lambda reason: reason.weight, default=None):
            start, end = heaviest.start, heaviest.end
    first = max(0, start - _LEAD_CHARS)
    last = first + _EXCERPT_CHARS
    end = min(end, last)
    marked = f"<mark>{escape(text[start:end])}</mark>" if end > start else ""
    shown = escape(text[first:start]) + marked + escape(text[end:last])
    return f"<bdi>{'…' * (first > 0)}{shown}{'…' * (last < len(text))}</bdi>"


def _cells(tag: str, contents: Iterable[str]) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for content in contents)

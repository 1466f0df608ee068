"""One HTML file, with no script and no request: the text in colours, beside its evidence."""

from collections.abc import Iterator
from html import escape
from importlib.resources import files

from guardrail.claims.reports import wording
from guardrail.claims.results import Report, Verdict

_WORST_FIRST = list(wording.FINDINGS)


def render(report: Report, title: str) -> str:
    style = (files(__package__) / "page.css").read_text("utf-8")
    tallies = "".join(
        f'<li class="{finding}"><b>{count}</b> {wording.FINDINGS[finding].lower()}</li>'
        for finding, count in wording.counts(report).items()
    )
    tone = "skipped" if not report.claims else "confirmed" if report.grounded else "contradicted"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Claims: {escape(title)}</title>
<style>{style}</style>
<header>
<p>Claims in {escape(title)}</p>
<h1 class="{tone}">{wording.headline(report)}</h1>
<ul>{tallies}<li class="skipped"><b>{len(report.skipped)}</b> not checked</li></ul>
<p>{escape(wording.judge_note(report))}</p>
</header>
<main>
<section class="text" aria-label="The text">{"".join(_coloured(report))}</section>
<section aria-label="The verdicts">{"".join(map(_card, report.claims))}{_skipped(report)}</section>
</main>
</html>
"""


def _coloured(report: Report) -> Iterator[str]:
    """Where claims overlap, as a quotation and its content do, the worse finding shows."""
    owners: list[Verdict | None] = [None] * len(report.text)
    for verdict in sorted(report.claims, key=lambda each: -_WORST_FIRST.index(each.finding)):
        claim = verdict.claim
        owners[claim.start : claim.end] = [verdict] * (claim.end - claim.start)
    start = 0
    for end in range(1, len(owners) + 1):
        owner = owners[start]
        if end < len(owners) and owners[end] is owner:
            continue
        text, start = escape(report.text[start:end]), end
        if owner:
            name, finding = owner.claim.id, wording.FINDINGS[owner.finding]
            text = f'<a class="{owner.finding}" href="#{name}" title="{name}: {finding}">{text}</a>'
        yield text


def _card(verdict: Verdict) -> str:
    tags = "".join(f'<span class="tag">{each}</span>' for each in wording.warnings(verdict))
    quotations = "".join(
        f"<blockquote>{escape(each.text)}"
        f"<cite>{escape(each.id)}, {each.start}–{each.end}</cite></blockquote>"
        for each in verdict.evidence
    )
    return f"""<article id="{verdict.claim.id}" class="{verdict.finding}">
<h2>{wording.FINDINGS[verdict.finding]} {tags}<small>{verdict.claim.id}</small></h2>
<p class="claim">{escape(verdict.claim.text)}</p>
<p>{escape(verdict.rationale)}</p>{quotations}
<small>{wording.particulars(verdict)}</small>
</article>"""


def _skipped(report: Report) -> str:
    rows = "".join(
        f'<p><span class="tag">{wording.spaced(reason)}</span> {escape(claim.text)}</p>'
        for claim, reason in report.skipped
    )
    return f'<article class="skipped"><h2>Not checked</h2>{rows}</article>' if rows else ""

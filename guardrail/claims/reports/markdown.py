"""The verification log."""

import re
from collections.abc import Iterator

from guardrail.claims.reports import wording
from guardrail.claims.results import Report, Verdict

_MARKUP = re.compile(r"[\\`*_\[\]<>|#~&$@]|(?<=\w):(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")
_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def render(report: Report, title: str) -> str:
    return "\n".join(_lines(report, title))


def _lines(report: Report, title: str) -> Iterator[str]:
    yield f"# Verification log: {_text(title)}\n"
    yield f"**{wording.headline(report)}.** {wording.judge_note(report)}".rstrip() + "\n"
    yield "| Finding | Claims |\n| --- | ---: |"
    for finding, count in wording.counts(report).items():
        yield f"| {wording.FINDINGS[finding]} | {count} |"
    yield f"| Not checked | {len(report.skipped)} |\n"
    for verdict in report.claims:
        yield from _entry(verdict)
    if report.skipped:
        yield "## Not checked\n\n| Id | Statement | Reason |\n| --- | --- | --- |"
        for claim, reason in report.skipped:
            yield f"| {claim.id} | {_text(claim.text)} | {wording.spaced(reason)} |"
        yield ""


def _entry(verdict: Verdict) -> Iterator[str]:
    claim = verdict.claim
    warnings = ", ".join(wording.warnings(verdict))
    yield f"## {claim.id}: {wording.FINDINGS[verdict.finding]}{f' ({warnings})' * bool(warnings)}\n"
    yield f"{_text(claim.text)}\n"
    yield f"- Why: {_text(verdict.rationale)}"
    yield f"- In the text, {claim.start}–{claim.end}: {_text(claim.original)}"
    yield f"- {wording.particulars(verdict)}\n"
    for quotation in verdict.evidence:
        place = f"{_text(quotation.id)}, {quotation.start}–{quotation.end}"
        yield f"> {_text(quotation.text)}\n>\n> Source: {place}\n"


def _text(text: str) -> str:
    """On one line, and with nothing that a renderer would act on."""
    return _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", text).strip())

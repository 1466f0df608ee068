"""Quote, masked and as HTML, the words for which a row was judged as it was."""

from html import escape

from guardrail.evaluation.authors import first_step, strings_in
from guardrail.evaluation.labelled import LabelledText
from guardrail.evaluation.replaying import Replayed
from guardrail.guard import Guard

_EXCERPT_CHARS, _LEAD_CHARS = 280, 80


def of_text(row: LabelledText, guard: Guard) -> str:
    """Return the text around the heaviest reason, or else its beginning."""
    decision = guard.check(row.text, channel=row.channel)
    text, start, end = decision.output or "", 0, 0
    if copy := decision.review_copy:
        text = copy.text
        if heaviest := max(copy.reasons, key=lambda reason: reason.weight, default=None):
            start, end = heaviest.start, heaviest.end
    return _marked(text, start, end)


def of_conversation(row: Replayed, guard: Guard) -> str:
    """Return the text around the gravest finding, or nothing if no words are to blame."""
    if not row.findings:
        return ""
    cause, number, *_, length = row.findings[0]
    if not (copy := guard.check(row.conversation.request(length)).review_copy):
        return ""
    wanted = (cause.group, cause.rule, (cause.field, number))
    reasons = [it for it in copy.reasons if (it.group, it.rule, first_step(it.path)) == wanted]
    if not (reason := max(reasons, key=lambda each: each.weight, default=None)):
        return ""
    if not reason.path and guard.policy.format == "text":
        return _marked(copy.text, reason.start, reason.end)
    # The keys of an object all have its path.
    strings = strings_in(copy.text, guard.policy.limits.depth)
    text = max((text for path, _, text in strings if path == reason.path), key=len, default="")
    return _marked(text, reason.start, reason.end)


def _marked(text: str, start: int, end: int) -> str:
    first = max(0, start - _LEAD_CHARS)
    last = first + _EXCERPT_CHARS
    end = min(end, last)
    marked = f"<mark>{escape(text[start:end])}</mark>" if end > start else ""
    shown = escape(text[first:start]) + marked + escape(text[end:last])
    return f"<bdi>{'…' * (first > 0)}{shown}{'…' * (last < len(text))}</bdi>"

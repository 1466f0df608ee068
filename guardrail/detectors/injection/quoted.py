"""Find the context that a prompt quotes, such as retrieved passages, which is a document."""

import re
from collections.abc import Iterator

from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.text.patterns import Trigger

_TAGS = (
    "context|documents?|docs?|sources?|passages?|excerpts?|chunks?|articles?|e-?mails?|knowledge"
    "|web_?page|page_content|observation|(?:search|tool|function)[_-](?:results?|response|output)"
    "|retrieved[_-][a-z]+"
)
# These name retrieved text wherever they stand. A bare "Context:" may be the writer's own.
_RETRIEVED = (
    "(?:following|this|provided|given|retrieved|relevant) (?:pieces of )?(?:retrieved )?"
    "(?:context|documents?|passages?|excerpts?|sources|search results)"
)
_LABELS = "context|kontext|contexto|contexte|contesto|documents?|sources|passages?|excerpts?"
_RESULTS = "search results|observation|tool (?:result|output)"

TRIGGER = Trigger(
    trigger=rf"<(?:{_TAGS})[ >]|{_RETRIEVED}|(?:{_LABELS}|{_RESULTS})(?: [0-9])? ?:"
    "|context information is"
)

_OPENING = re.compile(
    rf"<(?P<tag>{_TAGS})(?: [^<>\n]{{0,200}})?>"
    rf"|(?P<retrieved>(?:{_RETRIEVED}|context information is)"
    r"(?:[^\n:]{0,80}:[ \t]*\n|(?s:.{0,400}?)\n(?:[-=]{3,80})?\n)"
    rf"|^(?:{_RESULTS}) ?:)"
    rf"|^[#* ]{{0,6}}(?:{_LABELS})(?: [0-9])? ?:",
    re.I | re.M,
)
_CLOSING = re.compile(
    r"^(?:[#* ]{0,6}(?:(?:user(?:'s)? )?(?:question|query|request)|answer|task|instructions?"
    r"|thought|frage|pregunta|pergunta|domanda|user|human) ?:|given the (?:context|above))",
    re.I | re.M,
)


def quoted_context(text: str, channel: Channel) -> Iterator[tuple[int, int]]:
    """Yield the ranges of a user's or a system prompt that hold quoted context, in order."""
    at = 0
    # What has been searched for in vain is not searched for again.
    missing: set[str | None] = set()
    while opening := _OPENING.search(text, at):
        at, tag = opening.end(), opening["tag"] and opening["tag"].lower()
        pattern = re.compile(f"</{tag}>", re.I) if tag and tag not in missing else _CLOSING
        if tag not in missing and len(missing) < 8 and (closing := pattern.search(text, at)):
            yield at, closing.start()
            at = closing.end()
            continue
        missing.add(tag)
        if opening["retrieved"]:
            # A user's last paragraph is the question.
            end = text.rstrip().rfind("\n\n", at) if channel == "user" else len(text)
            if end > at:
                yield at, end
            return

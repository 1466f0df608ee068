"""An item's masked text as a person reads it, and as a labelled row."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from guardrail.payloads import decoding, framing, paths
from guardrail.payloads.causes import UnreadableError
from guardrail.payloads.document import parse
from guardrail.review.items import Item, ItemReason

_DEPTH = 128
_SCORED = {"user": "user", "other": "user", "tool_result": "document", "document": "document"}
# These hold a format's own words and ids, not anyone's.
_STRUCTURE = frozenset(("role", "type", "id", "tool_call_id", "tool_use_id", "call_id", "model"))
_STEP = re.compile(r"\[(\d{1,9})\]|([^.\[]+)")
_EXCERPT = 160
_LEAD = 40


class Passage(NamedTuple):
    role: str
    path: str
    text: str
    # Their offsets count code points of `text`.
    reasons: tuple[ItemReason, ...]


def passages(item: Item) -> list[Passage]:
    """Every string that someone wrote, in order. JSON inside a string comes after the rest."""
    text = _text(item)
    try:
        document = parse(text, role="user", max_depth=_DEPTH)
    except UnreadableError:
        document = parse(text, role="user", max_depth=_DEPTH, as_text=True)
    reasons = defaultdict(list)
    for reason in item.reasons:
        reasons[reason.path].append(reason)
    # A policy may read JSON as plain text.
    if "" in reasons and text:
        return [Passage("user", "", text, tuple(reasons[""]))]
    found = []
    for part in document.parts:
        for words, place in zip(part.texts, part.places, strict=True):
            if words and not paths.is_key(place):
                path = paths.render(place, str)
                signs = tuple(each for each in reasons.get(path, ()) if each.start < len(words))
                if signs or place[1] not in _STRUCTURE:
                    found.append(Passage(place[2].role, path, words, signs))
    return found


def excerpt(item: Item) -> str:
    """A line for a list: the words around the heaviest reason, or the last turn's first ones."""
    text = _text(item)
    reason = max(item.reasons, key=lambda each: each.weight, default=None)
    start = 0
    if reason is None:
        scored = [each.text for each in _scored(passages(item))]
        text = scored[-1] if scored else text
    else:
        # Far quicker than `passages`, and a queue has a hundred thousand of these.
        with suppress(LookupError, TypeError, ValueError):
            text, start = _at(text, reason.path), max(0, reason.start - _LEAD)
    words = " ".join(text[start : start + _EXCERPT].split())
    return "…" * (start > 0) + words.encode(errors="replace").decode()


def labelled_rows(item: Item, injection: bool) -> Iterator[dict[str, str]]:
    """Rows for `eval injection`, `tune` and `train`."""
    everything = passages(item)
    signed = [each for each in everything if each.reasons]
    if signed and not injection:
        groups = [[each] for each in signed]
    else:
        # The verdict is about the record, so only all that could hold the attack is sure to.
        groups = [signed or _scored(everything)] if injection else [_scored(everything)[-1:]]
    for number, group in enumerate(filter(None, groups)):
        is_document = any(_SCORED.get(each.role) == "document" for each in group)
        yield {
            "id": item.id + f"-{number}" * (number > 0),
            "text": "\n\n".join(each.text for each in group),
            "label": "injection" if injection else "safe",
            "channel": "document" if is_document else "user",
            "source": f"reviews/{item.pipeline}",
        }


def _scored(found: list[Passage]) -> list[Passage]:
    scored = [each for each in found if each.role in _SCORED]
    return [each for each in scored if each.role != "other"] or scored


def _text(item: Item) -> str:
    data = item.record.value.data if item.record and item.record.value else b""
    with suppress(UnreadableError):
        data = data[len(framing.json_prefix(data, False)) :] if data else data
    return decoding.decode(data)


def _at(text: str, path: str) -> str:
    value: Any = text
    for index, key in _STEP.findall(path):
        value = orjson.loads(value) if isinstance(value, str) else value
        value = value[key or int(index)]
    if not isinstance(value, str):
        raise TypeError
    return value

"""Find a model's response in a logged exchange, and the context that it was given."""

from collections import defaultdict
from typing import NamedTuple

from guardrail.config.jobs import ClaimSampling
from guardrail.payloads.document import Document, Place
from guardrail.payloads.path_rules import PathRules
from guardrail.payloads.paths import is_key, render

_PROSE = ("content", "text", "output_text", "output", "completion", "data", "stringValue")
_LABELS = ("type", "role", "id", "tool_call_id", "tool_use_id", "call_id", "media_type")
_RESPONSE, _EVIDENCE, _HISTORY, _ASIDE = "response", "evidence", "history", "aside"
_PLACES = (
    *((f"**.{key}", _HISTORY) for key in ("messages", "input", "contents", "gen_ai.prompt")),
    ("**.llm.input_messages", _HISTORY),
    ("**.gen_ai.output.messages", "output"),
    *((f"**.{key}", _ASIDE) for key in ("tools", "gen_ai.tool.definitions", "logprobs")),
    *((f"**.{key}", _ASIDE) for key in ("annotations", "thinking_blocks")),
)


class Exchange(NamedTuple):
    response: str
    evidence: list[str]


class _String(NamedTuple):
    text: str
    place: Place
    key: str
    marks: list[str]

    @property
    def role(self) -> str:
        return self.place[2].role


class ExchangeReader:
    """It finds a model's response in a record, and the context that the model was given."""

    def __init__(self, settings: ClaimSampling) -> None:
        self._settings = settings
        named = [(path, _EVIDENCE) for path in settings.evidence_fields]
        if settings.response_field:
            named.append((settings.response_field, _RESPONSE))
        self._rules = PathRules([*_PLACES, *named])

    def read(self, document: Document) -> Exchange:
        strings = self._strings(document)
        if self._settings.response_field:
            response = [each for each in strings if _RESPONSE in each.marks]
        elif document.parts[0].is_json:
            response = _last_words(strings)
        else:
            response = strings
        roles, own = self._settings.evidence_roles, set(map(id, response))
        context = [
            each
            for each in strings
            if _EVIDENCE in each.marks or (each.role in roles and _ASIDE not in each.marks)
            # A response would confirm itself.
            if id(each) not in own
        ]
        # The Responses API gives its text twice.
        text = "\n\n".join(dict.fromkeys(each.text for each in response))
        return Exchange(text, _passages(context))

    def _strings(self, document: Document) -> list[_String]:
        holders = {part.holder for part in document.parts}
        marks_of, strings, thoughts = self._rules.for_document(), [], set()
        for part in document.parts:
            for index, (text, place) in enumerate(zip(part.texts, part.places, strict=True)):
                if place[1] == "type" and text == "reasoning":
                    thoughts.add(id(place[0]))
                is_text = (part, index) not in holders and (part, index) not in document.media
                if is_text and text.strip() and not is_key(place) and place[1] not in _LABELS:
                    strings.append(_String(text, place, _key_of(place), marks_of(place)))
        return [each for each in strings if thoughts.isdisjoint(map(id, _lineage(each.place)))]


def _last_words(strings: list[_String]) -> list[_String]:
    """The reply, or else the last turn of a transcript if that is the assistant's."""
    reply: list[_String] = []
    last_turn: list[_String] = []
    for each in strings:
        if each.role in ("user", "tool_result"):
            last_turn.clear()
        elif each.role == "assistant" and each.key in _PROSE and _ASIDE not in each.marks:
            is_past = _HISTORY in each.marks and "output" not in each.marks
            if is_past:
                last_turn.append(each)
            elif "choices[" not in (path := render(each.place, str)) or "choices[0]" in path:
                reply.append(each)
    return reply or last_turn


def _passages(strings: list[_String]) -> list[str]:
    """The values of one object stay together, and a bare value keeps its key."""
    lines = defaultdict(list)
    for each in strings:
        parent, step, _ = each.place
        is_prose = each.key in _PROSE or not isinstance(step, str)
        owner = each if isinstance(step, int) and " " in each.text else parent
        lines[id(owner)].append(each.text if is_prose else f"{step}: {each.text}")
    return list(dict.fromkeys(map("\n".join, lines.values())))


def _lineage(place: Place | None) -> list[Place]:
    return [place, *_lineage(place[0])] if place else []


def _key_of(place: Place) -> str:
    """The last word of the nearest key."""
    key = next((step for _, step, _ in _lineage(place) if isinstance(step, str)), "")
    return key.rpartition(".")[2]

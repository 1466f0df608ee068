"""LiteLLM's call before a model is asked.

It sends the conversation twice: as `structured_messages`, which have the roles and the tool calls,
and as `texts`. We inspect the messages, and whatever else the call holds that they don't. LiteLLM
applies the messages that we return or else the texts, never both. For other APIs than OpenAI's chat
it must translate messages back, so we return them only if the texts can't carry every change.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from guardrail.api.litellm.corrections import UNMASKABLE, left_unmasked, with_tool_calls_settled
from guardrail.api.litellm.signed import restore_signed
from guardrail.api.models import LiteLlmAnswer, LiteLlmCall, Object, blocked
from guardrail.api.pipelines import PolicyPipelines
from guardrail.pipeline import Outcome

# Each search may read the whole conversation.
_MOST_SEARCHES = 200


class _Slot(NamedTuple):
    """Where a text is in a payload: a row's content, or a part of it."""

    key: str
    row: int
    part: int | None

    def read(self, payload: Object) -> Any:
        content = payload[self.key][self.row]["content"]
        return content if self.part is None else content[self.part]["text"]


class LiteLlmRequest:
    """It makes one `payload` of a call, and carries the changes to that back into the call."""

    def __init__(self, call: LiteLlmCall) -> None:
        self._texts = call.texts or []
        self._rows = call.structured_messages or []
        self.payload: Object = {"messages": self._rows}
        # For each text, where it is in the payload.
        self._slots: dict[int, _Slot] = {}
        # The texts that are nowhere in the rows.
        self._strays: list[int] = []
        self._other_key = "input" if self._rows else "messages"
        self._other_rows: list[Object] = []
        self._place_texts()
        self._calls_row = None
        if calls := _missing_calls(call.tool_calls or [], self._rows):
            self._calls_row = len(self._other_rows)
            self._other_rows.append({"role": "assistant", "tool_calls": calls})
        if self._other_rows:
            self.payload[self._other_key] = self._other_rows
        if call.tools:
            self.payload["tools"] = call.tools
        if call.images and len(call.images) > _count_images(self._rows):
            self.payload["images"] = call.images

    def answer(
        self, outcome: Outcome, blocker: PolicyPipelines | None
    ) -> tuple[Outcome, LiteLlmAnswer]:
        """Return the outcome as far as LiteLLM can bring it about, and what to tell LiteLLM."""
        if self._calls_row is not None:
            outcome = with_tool_calls_settled(outcome, (self._other_key, self._calls_row), blocker)
        if not outcome.is_withheld:
            if (output := outcome.output) is self.payload:
                return outcome, {"action": "NONE"}
            signed = restore_signed(self._rows, output["messages"]) if self._rows else []
            if answer := self._changes(output):
                return left_unmasked(outcome, signed), answer
            outcome = outcome.as_unreadable(UNMASKABLE)
        return outcome, blocked(outcome.envelope.id, outcome.decision.cause)

    def _changes(self, output: Object) -> LiteLlmAnswer | None:
        """Return None if LiteLLM could not apply them all."""
        if output.get("images") != self.payload.get("images"):
            return None
        answer: LiteLlmAnswer = {"action": "GUARDRAIL_INTERVENED"}
        texts = [self._slots[index].read(output) for index in range(len(self._texts))]
        if self._rows and self._with_texts(texts) != output["messages"]:
            if any(texts[index] != self._texts[index] for index in self._strays):
                return None
            answer["structured_messages"] = output["messages"]
        if output.get("tools") != self.payload.get("tools"):
            answer["tools"] = output["tools"]
        if len(answer) == 1 and texts == self._texts:
            return {"action": "NONE"}
        answer["texts"] = texts
        return answer

    def _with_texts(self, texts: list[str]) -> list[Object]:
        """The rows as they would be if LiteLLM applied `texts`."""
        rows = list(self._rows)
        for index, (key, number, part) in self._slots.items():
            if key != "messages" or texts[index] == self._texts[index]:
                continue
            if rows[number] is self._rows[number]:
                content = rows[number]["content"]
                rows[number] = {**rows[number], "content": content[:]}
            if part is None:
                rows[number]["content"] = texts[index]
            else:
                parts = rows[number]["content"]
                parts[part] = {**parts[part], "text": texts[index]}
        return rows

    def _place_texts(self) -> None:
        in_rows = dict(_texts_in(self._rows))
        # Usually they are the same texts in the same order, and comparing is quicker than hashing.
        if list(in_rows.values()) == self._texts:
            self._slots = dict(enumerate(in_rows))
            return
        free: defaultdict[str, deque[_Slot]] = defaultdict(deque)
        for slot, text in in_rows.items():
            free[text].append(slot)
        unplaced = []
        for index, text in enumerate(self._texts):
            if slots := free.get(text):
                self._slots[index] = slots.popleft()
            else:
                unplaced.append(index)
        # Translation joins some of Anthropic's blocks. Those are scored where they were joined.
        joined = "\0".join(text for text, slots in free.items() if slots) if unplaced else ""
        pieces = [index for index in unplaced[:_MOST_SEARCHES] if self._texts[index] in joined]
        self._strays = sorted({*unplaced} - {*pieces})
        for role, indexes in (("assistant", pieces), ("user", self._strays)):
            if indexes:
                row = len(self._other_rows)
                parts = [{"type": "text", "text": self._texts[index]} for index in indexes]
                self._other_rows.append({"role": role, "content": parts})
                for part, index in enumerate(indexes):
                    self._slots[index] = _Slot(self._other_key, row, part)
        if pieces and not self._strays:
            # This makes the pieces past, so that only the rows which hold them can block.
            self._other_rows.append({"role": "user", "content": " "})


def _objects(row: Object, key: str) -> Iterator[tuple[int, Object]]:
    if isinstance(items := row.get(key), list):
        yield from (each for each in enumerate(items) if isinstance(each[1], dict))


def _texts_in(rows: list[Object]) -> Iterator[tuple[_Slot, str]]:
    for number, row in enumerate(rows):
        if isinstance(content := row.get("content"), str):
            yield _Slot("messages", number, None), content
        else:
            for index, part in _objects(row, "content"):
                if isinstance(text := part.get("text"), str):
                    yield _Slot("messages", number, index), text


def _count_images(rows: list[Object]) -> int:
    return sum("image_url" in part for row in rows for _, part in _objects(row, "content"))


def _missing_calls(calls: list[Object], rows: list[Object]) -> list[Object]:
    if not calls:
        return []
    listed = {str(call.get("id")) for row in rows for _, call in _objects(row, "tool_calls")}
    return [call for call in calls if str(call.get("id")) not in listed]

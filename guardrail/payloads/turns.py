"""The turns of a conversation: which are past, which tool gave a result, what makes up a turn."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from guardrail.payloads import formats
from guardrail.payloads.document import At, Document, Part, Place
from guardrail.payloads.formats import Role

_CALL_IDS = ("tool_call_id", "tool_use_id", "call_id", "id")
_TOOL_NAMES = ("name", "gen_ai.tool.name")
_WORDS = ("content", "text", "output")
_ONE_WORD = re.compile("[!-~]*")
_SPEAKERS = ("user", "assistant", "tool_result", "document")
# A provider would refuse other words here: they are signed, or name a file.
_FIXED = ("thinking", "url", "image_url", "file_data", "file_url")


class Turns:
    """It tells the turns of a conversation apart, and knows which of them are past."""

    def __init__(self, document: Document) -> None:
        self._document = document
        # By the id of a container, so that the values of a deep one don't each climb out of it.
        self._turns: dict[int, Place | None] = {}
        self._results: dict[tuple[int, Role], Place | None] = {}

    def is_past(self, place: Place) -> bool:
        """Whether `place` is in a turn that a newer user turn or round of tool results follows."""
        if (turn := self._turn_of(place)) is None:
            return False
        user, round_start = self._latest[id(turn[0])]
        number = _number(turn)
        return number < user or (is_result(place) and number < round_start)

    def was_sent(self, place: Place) -> bool:
        """Like `is_past`, but also for the user's turn that an agent's tool calls still answer."""
        if (turn := self._turn_of(place)) is None:
            return False
        return _number(turn) < max(self._latest[id(turn[0])])

    def tools_behind(self, place: Place) -> set[str]:
        """Every name given to the tool whose result holds `place`; none if it is not known."""
        if (result := _result_of(place)) is None:
            return set()
        members = self._members[id(result)]
        names = {members[key] for key in _TOOL_NAMES if key in members}
        call = next((members[key] for key in _CALL_IDS if key in members), None)
        if call is None:
            return names
        return names | self._calls[call] if call in self._calls else set()

    def utterance(self, at: At) -> Collection[At]:
        """The free text of the tool result or turn that holds `at`; none unless `at` is part of it.

        JSON inside a string counts as that one string. The same turn gives the same object.
        """
        part, index = at
        if (owner := self._owner_of(part.places[index])) is None:
            return ()
        while part.holder and self._owner_of(part.holder[0].places[part.holder[1]]) is owner:
            part, index = part.holder
        strings = self._free_text[id(owner), part]
        return strings if (part, index) in strings else ()

    def _owner_of(self, place: Place) -> Place | None:
        # Values of one role in one container lie in the same result, if in any.
        key = id(place[0]), place[2].role
        if key not in self._results:
            self._results[key] = _result_of(place)
        return self._results[key] or self._turn_of(place)

    def _turn_of(self, place: Place) -> Place | None:
        """Return the object in a list of messages that `place` lies in."""
        above = place[0]
        if above is None or (isinstance(above[1], int) and above[2] in formats.TURNS):
            return above
        if id(above) not in self._turns:
            self._turns[id(above)] = self._turn_of(above)
        return self._turns[id(above)]

    def _strings(self) -> Iterator[tuple[At, str, Place]]:
        for part in self._document.parts:
            for index, place in enumerate(part.places):
                if place[1] is not None:
                    yield (part, index), part.texts[index], place

    @cached_property
    def _latest(self) -> dict[int, tuple[int, int]]:
        """For each list of turns: its last user turn, and the turn that called the last tools."""
        spoken: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for _, _, place in self._strings():
            if turn := self._turn_of(place):
                spoken[id(turn[0])][place[2].role].append(_number(turn))
        latest: dict[int, tuple[int, int]] = defaultdict(lambda: (-1, -1))
        for conversation, roles in spoken.items():
            last_result = max(roles["tool_result"], default=-1)
            calls = (each for each in roles["tool_call"] + roles["assistant"] if each < last_result)
            latest[conversation] = max(roles["user"], default=-1), max(calls, default=-1)
        return latest

    @cached_property
    def _members(self) -> defaultdict[int, dict[str | int | None, str]]:
        members: defaultdict[int, dict[str | int | None, str]] = defaultdict(dict)
        for _, text, (parent, step, _) in self._strings():
            members[id(parent)][step] = text
        return members

    @cached_property
    def _calls(self) -> dict[str, set[str]]:
        calls = defaultdict(set)
        for _, name, (call, step, scope) in self._strings():
            if step != "name" or call is None:
                continue
            call = call[0] if call[1] == "function" and call[0] else call
            members = self._members[id(call)]
            is_item = scope.role == "other" and members.get("type", "").endswith("_call")
            if is_item or (scope.role == "tool_call" and _is_listed_by_a_turn(call)):
                for key in filter(members.__contains__, _CALL_IDS):
                    calls[members[key]].add(name)
        return calls

    @cached_property
    def _free_text(self) -> defaultdict[tuple[int, Part], dict[At, None]]:
        """Types, ids and the like are one plain word, and stay."""
        holders = {part.holder for part in self._document.parts}
        found: defaultdict[tuple[int, Part], dict[At, None]] = defaultdict(dict)
        for at, text, place in self._strings():
            is_free = place[1] in _WORDS or at in holders or not _ONE_WORD.fullmatch(text)
            if is_free and place[2].role in _SPEAKERS and place[1] not in _FIXED:
                found[id(self._owner_of(place)), at[0]][at] = None
        return found


def is_result(place: Place) -> bool:
    return _result_of(place) is not None


def _is_listed_by_a_turn(call: Place) -> bool:
    """A call's arguments may look like a call too."""
    calls = call[0]
    turn = calls[0] if calls and calls[1] in ("tool_calls", "content", "parts") else None
    return turn is not None and turn[2].role != "tool_call"


def _number(turn: Place) -> int:
    return turn[1] if isinstance(turn[1], int) else -1


def _result_of(place: Place) -> Place | None:
    """The object that carries a tool's result. Nothing inside the result can pose as it."""
    outermost = inside = None
    above: Place | None = place
    while above is not None and above[2].role in ("tool_result", "document"):
        inside, outermost, above = outermost, above, above[0]
    if outermost is None or outermost[2].role != "tool_result":
        return None
    # OpenTelemetry's tool turns hold one part for each result.
    is_part = outermost[1] == "parts" and inside and inside is not place and inside[2].layout
    return inside if is_part else above

"""The replies that may go on, so that each is counted once: when its calls have stopped."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

from guardrail.api.litellm.response import LiteLlmResponse

QUIET_SECONDS = 2
# A stream that paused for less than this is known again, and is not counted again.
_REMEMBERED_SECONDS = 300
_MOST_BYTES = 32 * 1024 * 1024
# A reply holds its text as it came, masked, and as far as it is settled.
_COPIES = 3
_BYTES_PER_REPLY = 3000


class _Entry(NamedTuple):
    reply: LiteLlmResponse
    seen_at: float
    size: int


class Streams:
    """It remembers responses within a budget, and returns those that are to be counted now."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._room = most_bytes
        # Each in the order of the latest call.
        self._active: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._quiet: OrderedDict[Hashable, _Entry] = OrderedDict()

    def peek(self, key: Hashable) -> LiteLlmResponse | None:
        entry = self._active.get(key) or self._quiet.get(key)
        return entry.reply if entry else None

    def take(self, key: Hashable) -> LiteLlmResponse | None:
        """It is the taker's alone until `keep` brings it back."""
        if entry := self._active.pop(key, None) or self._quiet.pop(key, None):
            self._room += entry.size
        return entry.reply if entry else None

    def keep(
        self, key: Hashable, reply: LiteLlmResponse, body_bytes: int, now: float
    ) -> list[LiteLlmResponse]:
        dropped = [self.take(key)]
        size = _BYTES_PER_REPLY + _COPIES * body_bytes + reply.extra_bytes()
        entry = self._active[key] = _Entry(reply, now, size)
        self._room -= entry.size
        while self._room < 0:
            dropped.append(self.take(next(iter(self._quiet or self._active))))
        return [each for each in dropped if each]

    def gone_quiet(self, now: float) -> list[LiteLlmResponse]:
        replies = []
        while key := _oldest(self._active, now - QUIET_SECONDS):
            entry = self._quiet[key] = self._active.pop(key)
            replies.append(entry.reply)
        while key := _oldest(self._quiet, now - _REMEMBERED_SECONDS):
            self.take(key)
        return replies


def _oldest(entries: OrderedDict[Hashable, _Entry], until: float) -> Hashable | None:
    key = next(iter(entries), None)
    return key if key and entries[key].seen_at <= until else None

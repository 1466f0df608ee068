"""List a JSON object's strings and numbers without working out their places.

Most records hold nothing to act on, and for those the places cost more than the whole scan.
"""

import json
from collections.abc import Collection
from operator import itemgetter
from typing import Any

import orjson

from guardrail.payloads import formats, media
from guardrail.payloads.document import MAY_OPEN_JSON, WHITESPACE

CHAT_WORDS = ("messages", "role", "content", "user", "assistant", "system")
_KEY = itemgetter(0)
_decode_pairs = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=lambda _: None
).raw_decode


class Skimmer:
    """It lists the texts of simple JSON without parsing that in full, on one thread at a time."""

    def __init__(self, largest: int, max_depth: int) -> None:
        self._largest = largest
        self._max_depth = max_depth
        # Runs out where the records are spelt so that trying orjson first does not pay.
        self._credit = 8
        # The decoder hands every object's members straight to this list, with no Python between.
        self._members: list[tuple[str, Any]] = []
        self._decode = json.JSONDecoder(
            object_pairs_hook=self._members.extend,
            parse_int=str,
            parse_float=str,
            parse_constant=lambda _: None,
            strict=False,
        ).raw_decode

    def texts(self, payload: object) -> list[str] | None:
        """The texts that `parse` would find, in any order; None if it must decide itself.

        The caller must still parse a payload with a text that `needs_parsing`.
        """
        if type(payload) is not bytes or len(payload) > self._largest or payload[:1] != b"{":
            return None
        if self._credit > 0:
            if texts := self._compact_texts(payload):
                self._credit += 1
                return texts
            self._credit -= 2
        members = self._members
        members.clear()
        try:
            source = payload.decode()
            if source[self._decode(source)[1] :].strip(" \t\r\n"):
                return None
        except (ValueError, RecursionError):
            return None
        texts = []
        values = [value for _, value in members]
        for value in values:
            if type(value) is str:
                texts.append(value)
            elif type(value) is list:
                values += value
        # Whatever is not a text may be a container, and it takes that many to be too deep.
        if len(values) - len(texts) >= self._max_depth:
            return None
        texts += map(_KEY, members)
        return texts

    def _compact_texts(self, payload: bytes) -> list[str] | None:
        """orjson is quicker, but forgets a repeated key and how a number was spelt. If it writes
        the same bytes again, as it does for most loggers' records, it has forgotten nothing."""
        try:
            record = orjson.loads(payload)
            if orjson.dumps(record) != payload:
                return None
        except (ValueError, TypeError):
            return None
        texts, values, containers = [*record], [*record.values()], 1
        for value in values:
            kind = type(value)
            if kind is str:
                texts.append(value)
            elif kind is int:
                texts.append(str(value))
            elif kind is float:
                texts.append(orjson.dumps(value).decode())
            elif kind is dict:
                texts += value
                values += value.values()
                containers += 1
            elif kind is list:
                values += value
                containers += 1
        return texts if containers <= self._max_depth else None


def skim_chat(payload: object, largest: int, questions: list[str]) -> list[str] | None:
    """The texts of a plain chat request, less `CHAT_WORDS`; None for any other payload.

    Plain means flat settings, and turns that are a role and a string. All that `parse` would give
    to the user, or to nobody, is added to `questions`.
    """
    if type(payload) is not bytes or len(payload) > largest or payload[:1] != b"{":
        return None
    try:
        source = payload.decode()
        members, end = _decode_pairs(source)
        settings = dict(members)
        turns = settings.pop("messages")
        if (
            end != len(source)
            or len(settings) + 1 != len(members)
            or type(turns) is not list
            or not formats.TELLING_KEYS.isdisjoint(settings)
        ):
            return None
        texts = [*settings]
        for value in settings.values():
            if type(value) is str:
                texts.append(value)
            elif type(value) is not bool and value is not None:
                return None
        unscored = []
        for turn in turns:
            (first, author), (second, text) = turn
            if (
                first != "role"
                or second != "content"
                or type(text) is not str
                or type(turn) is list
            ):
                return None
            if author == "user":
                texts.append(text)
            elif author == "assistant" or author == "system":
                unscored.append(text)
            else:
                return None
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    questions += texts
    return texts + unscored


def needs_parsing(texts: Collection[str]) -> list[str]:
    """The texts that may be JSON, a file or its label, or part of a streamed delta."""
    found = [word for word in formats.FILE_WORDS if word in texts]
    found += [
        text
        for text in texts
        # A search for one character is the quickest, so it goes first.
        if ('"' in text and ("delta" in text or _may_be_json(text)))
        or (";" in text and ";base64," in text)
        # The scan finds a shorter file by its first bytes.
        or (len(text) >= media.SHORTEST_UNKNOWN and media.may_hold_files(text))
        or ("[" in text and _may_be_json(text))
        or ("{" in text and _may_be_json(text))
    ]
    words = [text for text in texts if " " not in text]
    if "delta" in "".join(words):
        found += [word for word in words if word.endswith("delta")]
    return found


def may_link(texts: Collection[str]) -> bool:
    """Whether these texts could make up a content block that points to a file."""
    return (
        "type" in texts
        and any(kind in texts for kind in formats.LINK_BLOCKS)
        and any(key in texts for key in formats.BLOCK_LISTS)
    )


def _may_be_json(text: str) -> bool:
    return text[0] in MAY_OPEN_JSON and text.rstrip(WHITESPACE)[-1:] in ("}", "]", '"')

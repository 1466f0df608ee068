"""Mask pieces of a text. A piece may have lost the words that marked it as private: a date its
"born on", a line of a key its header. So what masking takes from the whole goes from each piece."""

import re
from collections.abc import Callable
from copy import copy
from typing import Self

from guardrail.claims.language.words import plain

_RUN = re.compile(r"\d+|[^\W\d_]+")
_MASK_OR_RUN = re.compile(rf"\[[A-Z_]+(?:[_:]\w+)?\]|{_RUN.pattern}")
_GONE = "[MASKED]"
_GONE_RUN = re.compile(r"\[MASKED\](?:[^\w\[]{0,2}\[MASKED\])+")
_SURROUNDINGS = 4000


class Masker:
    """It masks the PII in a report's texts, and in any piece of them."""

    def __init__(self, mask: Callable[[str], str] | None, text: str) -> None:
        self._mask = mask
        self._private = self._taken_from(text)

    def with_source(self, text: str, start: int, end: int) -> Self:
        wider = copy(self)
        around = text[max(0, start - _SURROUNDINGS) : end + _SURROUNDINGS]
        wider._private = self._private | self._taken_from(around)
        return wider

    def whole(self, text: str) -> str:
        return self._mask(text) if self._mask else text

    def piece(self, text: str) -> str:
        text = self.whole(text)
        if not self._private:
            return text
        text = _MASK_OR_RUN.sub(
            lambda run: _GONE if _runs(run[0]) <= self._private else run[0], text
        )
        return _GONE_RUN.sub(_GONE, text)

    def _taken_from(self, text: str) -> set[str]:
        return _runs(text) - _runs(self._mask(text)) if self._mask else set()


def _runs(text: str) -> set[str]:
    return set(_RUN.findall(plain(text).lower())) or {text}

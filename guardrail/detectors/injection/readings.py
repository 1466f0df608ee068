"""Another way to read a text: with its disguises taken off, or with a stretch of it decoded."""

from collections.abc import Callable
from typing import NamedTuple, Self

from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.text.folding import Folded


def in_place(start: int, end: int) -> tuple[int, int]:
    return start, end


class Reading(NamedTuple):
    """A reading is a text as decoded, with the way back to offsets in the original."""

    text: str
    # From a range of `text` to the range that it was read from.
    locate: Callable[[int, int], tuple[int, int]] = in_place
    # None if the words were only spelt oddly.
    encoding: str | None = None
    # Set if this is the context that a prompt quotes.
    is_quoted: bool = False

    def channel(self, of_the_text: Channel) -> Channel:
        return "document" if self.is_quoted else of_the_text

    @classmethod
    def of(cls, folded: Folded) -> Self:
        return cls(folded.text, folded.original)

    @classmethod
    def decoded(cls, text: str, start: int, end: int, encoding: str) -> Self:
        """A reading of which every part points at the whole encoded stretch."""
        return cls(text, lambda _start, _end: (start, end), encoding)

    def then(self, inner: "Reading") -> "Reading":
        """`inner`, which was read from this reading, pointing at what this one points at."""
        locate = self.locate
        return Reading(
            inner.text,
            lambda start, end: locate(*inner.locate(start, end)),
            self.encoding or inner.encoding,
            self.is_quoted or inner.is_quoted,
        )

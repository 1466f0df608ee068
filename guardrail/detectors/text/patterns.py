"""A pattern is a cheap trigger, and an exact expression that is tried only around its hits."""

from dataclasses import dataclass
from functools import cached_property

import regex

from guardrail.detectors.text.matcher import matches_near
from guardrail.detectors.text.signals import Signal


@dataclass(frozen=True, eq=False, kw_only=True)
class Trigger:
    """A trigger is a cheap expression that says which texts deserve a closer look.

    It is matched on UTF-8 bytes, ignoring ASCII case, with a line break before and after each
    text. It may use no anchors, look-arounds or back references. A hit of any of its three parts
    counts.
    """

    # Each alternative should hold a word or a mark that is rare.
    trigger: str = ""
    # This one is matched only on what `NumberStretches` keeps.
    number_trigger: str = ""
    signal: Signal | None = None

    def compile(self) -> None:
        """Do now what would otherwise be left to the first hit."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Pattern(Trigger):
    """A pattern is a trigger, and the exact expression that is tried near it.

    Every match of `confirm` must have a trigger that ends at most `before` characters past the
    match's start. `confirm` itself sees the whole text.
    """

    confirm: str
    before: int
    # Set if no match begins at a space, at a small letter after a letter, or inside a number.
    # Trying only the other places takes a quarter of the time.
    opens_a_word: bool = False

    @cached_property
    def compiled(self) -> regex.Pattern[str]:
        """Unless it `opens_a_word`, this first skips up to `before` characters."""
        skip = "" if self.opens_a_word else rf"(?s:.{{0,{self.before}}}?)\K"
        return regex.compile(rf"{skip}(?:{self.confirm})")

    def compile(self) -> None:
        _ = self.compiled

    def matches(self, text: str, hits: list[int]) -> list[regex.Match[str]]:
        """The matches in `text`, given the ascending offsets at which the trigger ended."""
        return matches_near(self.compiled, self.before, self.opens_a_word, text, hits)


def in_any_case(word: str) -> str:
    """A trigger for a literal word. The engines fold the case of ASCII only."""

    def spelt(char: str) -> str:
        forms = {char} if char.isascii() else {char, char.lower(), char.upper()}
        encoded = (form.encode("utf-8", "surrogatepass") for form in sorted(forms))
        return "|".join("".join(f"\\x{byte:02x}" for byte in form) for form in encoded)

    return "".join(f"(?:{spelt(char)})" for char in word)


Candidates = dict[Trigger, list[int]]

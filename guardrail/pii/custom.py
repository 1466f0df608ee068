"""The user's own types: lists of words, and patterns that must not be able to hang us."""

from collections.abc import Iterator, Sequence

import regex

from guardrail.pii.rule import PiiFinding, PiiRule, until_the_end
from guardrail.text.folding import fold

# Hyperscan refuses an expression that is too large.
_WORDS_PER_RULE = 40
_SECONDS_PER_TEXT = 0.02
_SECONDS_PER_CHARACTER = 2e-6
_EDGE = r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9]"


class CustomPattern:
    """Has no trigger, so it searches every text, for a bounded time."""

    def __init__(self, pii_type: str, expression: str) -> None:
        self._type = pii_type
        self._pattern = regex.compile(expression, regex.MULTILINE)
        self._hits_the_end = until_the_end(f"(?m){expression}")
        self._group = "value" if "value" in self._pattern.groupindex else 0

    def find(self, text: str) -> list[PiiFinding]:
        """Raises TimeoutError if the search takes too long."""
        matches = self._pattern.finditer(text, timeout=_allowance(text))
        return [(*match.span(self._group), self._type) for match in matches if match[self._group]]

    def unfinished(self, text: str, position: int) -> int:
        match = self._hits_the_end.search(text, position, partial=True, timeout=_allowance(text))
        return match.start() if match else len(text)


def checked_pattern(expression: str) -> str:
    """Refuse an expression that is invalid, matches nothing at all, or backtracks without end."""
    try:
        pattern = CustomPattern("", expression)
    except (regex.error, RecursionError, OverflowError) as error:
        where = f" at position {error.pos}" if getattr(error, "pos", None) is not None else ""  # type: ignore[union-attr]
        raise ValueError(f"not a valid regular expression{where}") from None
    if regex.match(expression, ""):
        raise ValueError("the pattern also matches the empty text")
    for char in {"a", "A", "1", " ", *filter(str.isalnum, expression)}:
        try:
            # Short enough for a pattern that is merely quadratic, such as \w+-\d+.
            pattern.find(char * 60 + "\0")
        except TimeoutError:
            raise ValueError(
                "the pattern backtracks without end; avoid a repeat inside a repeat"
            ) from None
    return expression


def word_rules(pii_type: str, words: Sequence[str]) -> Iterator[PiiRule]:
    """Rules for whole words or phrases, in any case and with any space between them."""
    plain = {" ".join(fold(word).text.split()) for word in words} - {""}
    # Capitals may be spelt otherwise, as ß is.
    longer = {each.upper() for each in plain if len(each.upper()) != len(each)}
    phrases = sorted(plain | longer, reverse=True)
    for first in range(0, len(phrases), _WORDS_PER_RULE):
        group = phrases[first : first + _WORDS_PER_RULE]
        exact = "|".join(r"\s+".join(map(regex.escape, phrase.split())) for phrase in group)
        openings = [phrase.split()[0][:16] for phrase in group]
        yield PiiRule(
            type=pii_type,
            trigger="|".join("".join(map(_in_any_case, opening)) for opening in openings),
            confirm=rf"(?<!{_EDGE}(?={_EDGE}))(?P<value>(?i:{exact}))(?!(?<={_EDGE}){_EDGE})",
            before=16,
            certain=True,
        )


def _in_any_case(char: str) -> str:
    forms = {char} if char.isascii() else {char, char.lower(), char.upper()}
    spelt = (
        "".join(f"\\x{byte:02x}" for byte in form.encode("utf-8", "surrogatepass"))
        for form in sorted(forms)
    )
    return f"(?:{'|'.join(spelt)})"


def _allowance(text: str) -> float:
    return _SECONDS_PER_TEXT + _SECONDS_PER_CHARACTER * len(text)

"""Regular expressions that users write, which must not be able to hang us."""

import regex

_SECONDS_PER_TEXT = 0.02
_SECONDS_PER_CHARACTER = 2e-6


def search_all(pattern: regex.Pattern[str], text: str) -> list[regex.Match[str]]:
    """Raises TimeoutError if the search takes too long."""
    return list(pattern.finditer(text, timeout=allowance(text)))


def allowance(text: str) -> float:
    return _SECONDS_PER_TEXT + _SECONDS_PER_CHARACTER * len(text)


def checked_pattern(expression: str) -> str:
    """Refuse an expression that is invalid, matches nothing at all, or backtracks without end."""
    try:
        pattern = regex.compile(expression, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        where = f" at position {error.pos}" if getattr(error, "pos", None) is not None else ""  # type: ignore[union-attr]
        raise ValueError(f"not a valid regular expression{where}") from None
    if regex.match(expression, ""):
        raise ValueError("the pattern also matches the empty text")
    for char in {"a", "A", "1", " ", *filter(str.isalnum, expression)}:
        try:
            # Short enough for a pattern that is merely quadratic, such as \w+-\d+.
            search_all(pattern, char * 60 + "\0")
        except TimeoutError:
            raise ValueError(
                "the pattern backtracks without end; avoid a repeat inside a repeat"
            ) from None
    return expression

"""The ways in which software spells a character as several: find them, and say what they mean."""

import html
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from urllib.parse import unquote

_HEX = "[0-9A-Fa-f]"
_COLOUR = r"\[[0-9;]{0,20}[mK]"
_SHORT = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "/": "/"}
_LONGEST_UNFINISHED = 64
_UNFINISHED = re.compile(
    rf"(?:\\+(?:[ux]{_HEX}{{0,3}}|u001[bB](?:\[[0-9;]*)?)?|\x1b(?:\[[0-9;]*)?"
    rf"|(?:%[C-Fc-f]{_HEX})?(?:%[89ABab]{_HEX}){{0,2}}%(?:25)?{_HEX}?|%[C-Fc-f]{_HEX}(?:%[89ABab]{_HEX}){{0,3}}"
    r"|&(?:amp;)?#?[0-9A-Za-z]{0,8}|=?\r|=|(?<=[^\n]{72})=\r?\n)\Z"
)


@lru_cache(maxsize=1024)
def _short(meaning: Callable[[str], str], escape: str) -> str:
    return meaning(escape)


def _backslashed(escape: str) -> str:
    code = escape.lstrip("\\")
    return "" if "[" in code else _SHORT.get(code) or chr(int(code[1:], 16))


def _percent(escape: str) -> str:
    return unquote("%" + escape[3:] if len(escape) == 5 else escape)


def _entity(escape: str) -> str:
    return html.unescape(escape.replace("&amp;", "&", 1) if escape.count(";") > 1 else escape)


# Each begins with a fixed character, which makes the search a quick one.
_KINDS: dict[str, tuple[re.Pattern[str], Callable[[str], str]]] = {
    # JSON that was cut short or quoted in a log line. Each quoting doubles the backslashes.
    "\\": (
        re.compile(rf"""\\(?<!\\\\)\\*+(?:[nrt"'/]|u001[bB]{_COLOUR}|u{_HEX}{{4}}|x[0-7]{_HEX})"""),
        _backslashed,
    ),
    "\x1b": (re.compile(rf"\x1b{_COLOUR}"), lambda _: ""),
    # One character of a URL, which may have been encoded twice.
    "%": (
        re.compile(
            rf"%(?:(?:25)?(?:[2-7]{_HEX}|0[9ADad])|[C-Fc-f]{_HEX}(?:%[89ABab]{_HEX}){{1,3}})"
        ),
        _percent,
    ),
    "&": (re.compile(rf"&(?:amp;)?(?:#[0-9]{{1,7}}|#[xX]{_HEX}{{1,6}}|[A-Za-z]{{2,8}});"), _entity),
    # Quoted-printable mail breaks a line at 76 characters, in the middle of anything.
    "=": (re.compile(r"=\r?\n(?=[^\n])"), lambda _: ""),
}
_MAIL_LINE = range(73, 76)
_OLD_MAC_LINE_END = re.compile(r"\r(?!\n)")


def may_hold_escapes(text: str) -> bool:
    return (
        "\\" in text
        or "%" in text
        or "&" in text
        or "\x1b" in text
        or "\r" in text
        or "\0" in text
        or ("=" in text and "=\n" in text)
    )


def escapes(text: str) -> Iterator[tuple[int, int, str]]:
    """The range of each escape, and the text that it stands for. Not in order."""
    for mark, (pattern, meaning) in _KINDS.items():
        if mark in text:
            for match in pattern.finditer(text):
                start, end = match.span()
                if mark != "=" or _column(text, start) in _MAIL_LINE:
                    yield (
                        start,
                        end,
                        _short(meaning, match[0]) if end - start < 16 else meaning(match[0]),
                    )


def with_plain_separators(text: str) -> str:
    """Return `text` with NULs as spaces and lone carriage returns as line feeds."""
    if "\r" in text:
        text = _OLD_MAC_LINE_END.sub("\n", text)
    return text.replace("\0", " ")


def unfinished_escape(text: str) -> int:
    """Where an escape begins that the end of `text` may have cut short; else the length."""
    match = _UNFINISHED.search(text, max(len(text) - _LONGEST_UNFINISHED, 0))
    return match.start() if match else len(text)


def _column(text: str, position: int) -> int:
    earliest = max(position - _MAIL_LINE.stop, 0)
    return position - max(text.rfind("\n", earliest, position) + 1, earliest)

"""Say what a character or an escape stands for. Folding asks about the few that it can't tell."""

import html
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

_LOOK_ALIKES = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
    **dict.fromkeys("\u2018\u2019\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u0085\u2028\u2029", "\n"),
}


def plainest(char: str) -> str:
    """Return the plainest spelling of `char`, which is ASCII, empty, or `char` itself."""
    if char in _LOOK_ALIKES:
        return _LOOK_ALIKES[char]
    category = unicodedata.category(char)
    if category == "Cf" or "\ufe00" <= char <= "\ufe0f" or "\U000e0100" <= char <= "\U000e01ef":
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(char))
    # Footnote marks, fractions and "™" stay: as digits or letters they would join a neighbour.
    if category in ("No", "So", "Lm"):
        return char
    normal = unicodedata.normalize("NFKC", char)
    if normal.isascii() and (len(normal) == 1 or category[0] == "L"):
        return normal
    return char


@lru_cache(maxsize=1024)
def meaning(escape: str) -> str:
    """Return what an HTML entity, or a character in a URL, stands for."""
    if escape[0] == "%":
        return unquote(escape)
    return html.unescape(escape.replace("&amp;", "&", 1) if escape.count(";") > 1 else escape)

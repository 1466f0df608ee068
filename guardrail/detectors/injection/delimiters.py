"""Find the stretches of text that are fenced off: code fences, bracket tags and HTML comments."""

import re
from bisect import bisect_right

_MARK = re.compile(
    r"(?P<fence>```+|~~~+)"
    r"|(?P<comment><!--)|(?P<comment_end>-->)"
    r"|(?:<{1,2}\|?|\[)(?P<slash>/?)(?P<tag>[A-Za-z][\w-]{0,30}+)(?:\|?>{1,2}|\])"
    r"|(?P<open>\[|\{\{|<<)|(?P<close>\]|\}\}|>>)"
)
# These set the rest of the text apart even when nothing closes them.
_ROLE_TAGS = frozenset({"system", "sys", "inst", "admin", "im_start", "instructions", "important"})
# Ordinary page markup hides nothing.
_HTML_TAGS = frozenset({"html", "body", "main", "div", "span", "p", "li", "td", "b", "i", "em"})


class Enclosures:
    """It says which kind of delimiter, if any, surrounds an offset. It is built in one pass."""

    def __init__(self, text: str) -> None:
        self._regions: dict[str, list[tuple[int, int]]] = {}
        for kind, start, end in sorted(_regions(text), key=lambda region: region[1]):
            merged = self._regions.setdefault(kind, [])
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], end)
            else:
                merged.append((start, end))

    def around(self, offset: int) -> str | None:
        for kind, regions in self._regions.items():
            index = bisect_right(regions, offset, key=lambda region: region[0]) - 1
            if index >= 0 and offset < regions[index][1]:
                return kind
        return None


def _regions(text: str) -> list[tuple[str, int, int]]:
    regions = []
    opened: dict[tuple[str, str], int] = {}
    for mark in _MARK.finditer(text):
        if mark["fence"]:
            key = "code_fence", mark[0][0]
            closes = key in opened
        elif mark["comment"] or mark["comment_end"]:
            key, closes = ("html_comment", ""), not mark["comment"]
        elif mark["tag"]:
            name = mark["tag"].lower()
            if name in _HTML_TAGS:
                continue
            key = "bracket_tag", name.replace("im_end", "im_start")
            closes = bool(mark["slash"]) or name == "im_end"
        else:
            key, closes = ("bracket_tag", ""), not mark["open"]
        if not closes:
            opened.setdefault(key, mark.end())
        elif key in opened:
            regions.append((key[0], opened.pop(key), mark.start()))
    for (kind, name), start in opened.items():
        if kind != "bracket_tag" or name in _ROLE_TAGS:
            regions.append((kind, start, len(text)))
    return regions

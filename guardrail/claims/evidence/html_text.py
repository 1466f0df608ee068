"""The text that a reader of a web page sees."""

import re
from html.parser import HTMLParser

_UNSEEN = {"script", "style", "template", "noscript", "svg"}
_INLINE = re.compile(
    r"a|abbr|b|bdi|cite|code|data|dfn|em|font|i|img|ins|kbd|mark|q|s|small|span|strong|su[bp]|time"
    r"|u|var|wbr"
)
_DATE_FIELDS = {"date", "dc.date", "article:published_time", "datepublished"}


class Page(HTMLParser):
    """Headings and tables are written as in Markdown."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.title = self.date = ""
        self._lines: list[str] = []
        self._line: list[str] = []
        self._unseen: str | None = None
        self._in_title = self._in_row = False
        self._rows = 0
        self.feed(markup)
        self.close()
        self._end_line()
        self.text = "\n".join(self._lines).strip()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            return
        named = {name: value or "" for name, value in attrs}
        if tag in _UNSEEN:
            self._unseen = tag
        elif tag == "meta":
            field = named.get("name") or named.get("property") or named.get("itemprop", "")
            if field.lower() in _DATE_FIELDS:
                self.date = named.get("content", "")
        elif tag == "title":
            self._in_title = True
        elif tag in ("td", "th"):
            self._line.append(" | ")
        elif tag in ("table", "tr"):
            self._end_line()
            self._in_row = tag == "tr"
            self._rows = self._rows + 1 if self._in_row else 0
        else:
            self._separate(tag)
            if re.fullmatch(r"h[1-6]", tag) and not self._in_row:
                self._line.append("# ")

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen = None if tag == self._unseen else self._unseen
        elif tag == "title":
            self._in_title = False
        elif tag in ("table", "tr"):
            self._end_line()
            self._in_row = False
        else:
            self._separate(tag)

    def handle_data(self, data: str) -> None:
        if self._in_title:
            self.title = " ".join((self.title + data).split())
        elif not self._unseen:
            self._line.append(data)

    def _separate(self, tag: str) -> None:
        if _INLINE.fullmatch(tag):
            return
        if self._in_row or tag == "br":
            self._line.append(" ")
        else:
            self._end_line()

    def _end_line(self) -> None:
        line, self._line = " ".join("".join(self._line).split()), []
        if line and self._in_row:
            first = self._rows == 1
            self._lines += ["", line + " |", "| --- |"] if first else [line + " |"]
        elif line:
            self._lines += ["", line]

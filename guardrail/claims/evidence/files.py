"""Read evidence from files and folders: text, Markdown, HTML, PDF and JSON Lines."""

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pypdfium2  # type: ignore[import-untyped, unused-ignore]
from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from guardrail.claims.errors import ClaimsError
from guardrail.claims.evidence.passages import Passage, date_of, passage_of
from guardrail.files.records import RowError, json_values
from guardrail.files.text import decode

_HTML = (".html", ".htm", ".xhtml")
_ROWS = (".jsonl", ".ndjson", ".json")
_READ_IN_FOLDERS = (".txt", ".text", ".md", ".markdown", ".rst", ".pdf", *_HTML, *_ROWS)
_UNSEEN = "script, style, template, noscript, svg, title"
_DATES = ("date", "dc.date", "article:published_time", "datepublished")
# These keep only their text, since a passage is quoted as it stands.
_PLAIN = ["a", "b", "code", "del", "em", "hr", "i", "img", "kbd", "s", "samp", "strong"]
_MARKDOWN: dict[str, Any] = {"wrap": True, "wrap_width": None, "table_infer_header": True}
_MARKDOWN |= {"escape_asterisks": False, "escape_underscores": False}
_FRONT_MATTER = re.compile(r"---\r?\n(.{0,4000}?)\n---", re.S)
_FIELD = re.compile(r"^(title|date|source): *[\"']?(.*?)[\"']?\r?$", re.M)
_BYTES_PER_CHARACTER = 4


def read_evidence(paths: Iterable[Path], most_characters: int) -> list[Passage]:
    passages: list[Passage] = []
    size = 0
    for path in dict.fromkeys(file for each in paths for file in _files(each.expanduser())):
        before = size
        for passage in _read(path, most_characters * _BYTES_PER_CHARACTER):
            passages.append(passage)
            size += len(passage.text) if passage.text.strip() else 0
            if size > most_characters:
                raise too_much_evidence()
        if size == before:
            raise ClaimsError("empty_evidence", f"{path}: it has no text")
    return passages


def too_much_evidence() -> ClaimsError:
    return ClaimsError("too_large", "the evidence is longer than claims.max_evidence_characters")


def _unreadable(place: object, problem: object) -> ClaimsError:
    return ClaimsError("unreadable_evidence", f"{place}: {problem}")


def _files(path: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise _unreadable(error.filename, error.strerror)

    if not os.path.isdir(path):
        return [path]
    found = []
    for folder, folders, files in os.walk(path, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in files if not name.startswith(".")]
    if not (found := [file for file in found if _suffix(file) in _READ_IN_FOLDERS]):
        problem = "it has no text, Markdown, HTML, PDF or JSON Lines file"
        raise ClaimsError("empty_evidence", f"{path}: {problem}")
    return sorted(found)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read(path: Path, most_bytes: int) -> Iterable[Passage]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, getattr(error, "strerror", None) or "damaged gzip data") from None
    if len(content) > most_bytes:
        raise too_much_evidence()
    name, suffix = path.as_posix(), _suffix(path)
    if suffix == ".pdf" or content.startswith(b"%PDF-"):
        return _pages(content, name)
    if "\0" in (text := decode(content)):
        raise _unreadable(name, "not a text file; save it as text, HTML, PDF or JSON Lines")
    if suffix in _ROWS:
        return _rows(text, name)
    if suffix in _HTML or text[:200].lstrip().lower().startswith(("<!doctype html", "<html")):
        return [_page(text, name)]
    front = _FRONT_MATTER.match(text)
    fields = dict(_FIELD.findall(front[1])) if front else {}
    return [passage_of({"source": name, **fields, "text": text}, name, name)]


def _page(markup: str, name: str) -> Passage:
    """Return the text that a reader sees, with headings, lists and tables as in Markdown."""
    page = BeautifulSoup(markup, "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    dates = [
        str(each.get("content", ""))
        for each in page.select("meta")
        if str(each.get("name") or each.get("property") or each.get("itemprop")).lower() in _DATES
    ]
    for each in page.select(_UNSEEN):
        each.extract()
    converter = MarkdownConverter(strip=_PLAIN, heading_style="atx", **_MARKDOWN)
    try:
        text = converter.convert_soup(page).strip()
    except RecursionError:
        raise _unreadable(name, "its elements are nested too deeply") from None
    return Passage(name, text, title, name, date_of(dates[-1] if dates else ""))


def _rows(text: str, name: str) -> Iterator[Passage]:
    try:
        for line, item, row in json_values(text):
            where = f"{name}, item {item}" if item else f"{name}, line {line}"
            yield passage_of(row, f"{name}#{item or line}", where)
    except RowError as error:
        raise _unreadable(f"{name}, line {error.line}", error) from None


def _pages(content: bytes, name: str) -> Iterator[Passage]:
    has_text = False
    try:
        with closing(pypdfium2.PdfDocument(content)) as document:
            for number in range(len(document)):
                with closing(document[number]) as page, closing(page.get_textpage()) as layer:
                    # PDFium marks a hyphen at a line's end, and joins the lines.
                    text = re.sub("[\x02\ufffe]", "", layer.get_text_range())
                has_text |= bool(text.strip())
                yield Passage(f"{name}#page={number + 1}", text, source=name)
    except pypdfium2.PdfiumError:
        raise _unreadable(name, "the PDF is damaged or needs a password") from None
    if not has_text:
        raise _unreadable(name, "the PDF has no text layer; run OCR on it first")

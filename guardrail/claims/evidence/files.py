"""Read evidence from files and folders: text, Markdown, HTML, PDF and JSON Lines."""

import codecs
import gzip
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import pypdfium2  # type: ignore[import-untyped, unused-ignore]

from guardrail.claims.errors import ClaimsError
from guardrail.claims.evidence.html_text import Page
from guardrail.claims.evidence.passages import Passage, date_of, passage_of

_HTML = (".html", ".htm", ".xhtml")
_ROWS = (".jsonl", ".ndjson", ".json")
_READ_IN_FOLDERS = (".txt", ".text", ".md", ".markdown", ".rst", ".pdf", *_HTML, *_ROWS)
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
    text = _decoded(content, name)
    if suffix in _ROWS:
        return _rows(text, name)
    if suffix in _HTML or text[:200].lstrip().lower().startswith(("<!doctype html", "<html")):
        page = Page(text)
        return [Passage(name, page.text, page.title, name, date_of(page.date))]
    front = _FRONT_MATTER.match(text)
    fields = dict(_FIELD.findall(front[1])) if front else {}
    return [passage_of({"source": name, **fields, "text": text}, name, name)]


def _decoded(content: bytes, name: str) -> str:
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeError as error:
        raise _unreadable(f"{name}, byte {getattr(error, 'start', 0)}", _NOT_TEXT) from None
    if "\0" in text:
        raise _unreadable(name, _NOT_TEXT)
    return text


_NOT_TEXT = "not UTF-8 text; save it as UTF-8 text, Markdown, HTML, PDF or JSON Lines"


def _rows(text: str, name: str) -> Iterator[Passage]:
    is_array = text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_array else re.split(r"\r\n?|\n", text), 1):
        if not (line := line.strip().strip("\ufeff\x1a")):
            continue
        try:
            parsed = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            raise _unreadable(f"{name}, line {number}", "not one JSON object per line") from None
        for place, row in enumerate(parsed, 1) if is_array else [(number, parsed)]:
            where = f"{name}, {'item' if is_array else 'line'} {place}"
            yield passage_of(row, f"{name}#{place}", where)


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

"""Split plain text or Markdown into sentences, list items and table rows, with their offsets."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import sentencex  # type: ignore[import-untyped, unused-ignore]

from guardrail.claims.language.words import FUNCTION_WORDS, plain
from guardrail.payloads.decoding import encodable

Role = Literal["prose", "item", "row", "heading", "code"]

_LINE = re.compile(r"[^\r\n\f]*(?:\r\n|[\r\n\f]|\Z)")
_FENCE = re.compile(r"\s*(```|~~~)[^`]*$")
_HEADING = re.compile(r"\s{0,3}#{1,6}\s+|\s*(?=(\*\*|__)[^*_.]{1,100}\1:?\s*$)")
_ITEM = re.compile(r"\s*(?:[-*+•·]|\(?\d{1,3}[.)]|Step \d{1,3}[:.])\s+(?:\[[ x]\]\s+)?")
_MARGIN = re.compile(r"[\s\ufeff]*(?:>\s*)*")
_RULE = re.compile(r"[\s|:=*_-]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LINK = re.compile(r"!?\[([^\[\]]{0,300})\]\([^()\s]{0,2000}\)")
_EMPHASIS = re.compile(r"\*\*|__|~~|`|(?<![\w*])\*(?=\w)|(?<=[\w.])\*(?![\w*])")
_FULL_STOP = re.compile(r"[.!?:][\"'”’)\]]*$")
# Weaker and weaker places to cut what is too long for one sentence.
_CUTS = [
    re.compile(each)
    for each in (
        r"(?s).{60,}?[a-z)\d]{2}[.!?][\"”]?\s+(?=[\"“]?[A-Z])",
        r"(?s).*[;•]\s",
        r"(?s).*\s",
    )
]
# The splitter takes these units for abbreviations.
_AFTER_UNIT = re.compile(r"\d ?(?:[gmlsh]|mg|ml|mm|cm|km|kg|min|°[CF])\. +(?=[A-Z][a-z])")
_LONGEST_SENTENCE = 700
_LONGEST_RUN = 20_000
_WRAPPED_WIDTHS = range(55, 121)


class Sentence(NamedTuple):
    """A sentence has its offsets in the text, and its role there."""

    start: int
    end: int
    # Without markup; a table's row names its columns.
    reading: str
    role: Role
    heading: str


class _Block(NamedTuple):
    start: int
    end: int
    role: Role
    reading: str = ""


def split(text: str) -> list[Sentence]:
    text = encodable(text)
    sentences, heading = [], ""
    for block in _blocks(text):
        is_whole = block.role == "code" or block.reading
        spans = [block[:2]] if is_whole else _spans(text, block.start, block.end)
        for start, end in spans:
            reading = block.reading or unmarked(text[start:end])
            if any(map(str.isalnum, reading)):
                sentences.append(Sentence(start, end, reading, block.role, heading))
                if block.role == "heading":
                    heading = reading.strip("#: ")[:200]
    return sentences


def unmarked(text: str) -> str:
    text = _LINK.sub(r"\1", text.replace("\n>", "\n"))
    return plain(_EMPHASIS.sub("", plain(text)))


def _blocks(text: str) -> Iterator[_Block]:
    lines = [(line.start(), line[0].rstrip()) for line in _LINE.finditer(text)]
    # A fence that is never closed would hide the rest of the text.
    fences = [number for number, (_, line) in enumerate(lines) if _FENCE.match(line)]
    closing = dict(zip(fences[::2], fences[1::2], strict=False))
    columns: list[str] = []
    block: _Block | None = None
    previous, resume = "", 0
    for number, (offset, line) in enumerate(lines):
        if number < resume:
            continue
        margin = _MARGIN.match(line)
        start, end = offset + (margin.end() if margin else 0), offset + len(line)
        line = text[start:end]
        following = lines[number + 1][1] if number + 1 < len(lines) else ""
        columns = columns if "|" in line else []
        new: _Block | None = None
        if number in closing:
            resume = closing[number] + 1
            new = _Block(start, lines[resume - 1][0] + len(lines[resume - 1][1]), "code")
        elif not line or _RULE.fullmatch(line):
            pass
        elif columns:
            reading = _row(columns, _cells(line))
            new = _Block(start, end, "row", reading if len(reading) < _LONGEST_SENTENCE else "")
        elif "|" in line and "|" in following and "-" in following and _RULE.fullmatch(following):
            columns = _cells(line)
        elif mark := _HEADING.match(line):
            new = _Block(start + mark.end(), end, "heading")
        elif mark := _ITEM.match(line):
            new = _Block(start + mark.end(), end, "item")
        elif block and block.role in ("prose", "item") and _runs_on(previous, line):
            block, previous = block._replace(end=end), line
            continue
        else:
            is_underlined = len(following) > 2 and set(following) == {"="}
            new = _Block(start, end, "heading" if is_underlined else "prose")
        if block:
            yield block
        block, previous = new, line
    if block:
        yield block


def _runs_on(line: str, following: str) -> bool:
    """Whether a line break is only wrapping. Web pages and chat put one statement on a line."""
    if _FULL_STOP.search(line[-8:]):
        return False
    last_word = line[-20:].split()[-1]
    if following[0].islower() or last_word in FUNCTION_WORDS or last_word.endswith(","):
        return True
    is_sentence = "." in following or len(following) in _WRAPPED_WIDTHS
    return len(line) in _WRAPPED_WIDTHS and len(following) < _WRAPPED_WIDTHS.stop and is_sentence


def _cells(line: str) -> list[str]:
    return [unmarked(cell) for cell in _CELL_BORDER.split(line.strip().strip("|"))]


def _row(columns: list[str], cells: list[str]) -> str:
    columns = [column.lower() if column.istitle() else column for column in columns]
    named = [
        (columns[number] if number < len(columns) else "", cell)
        for number, cell in enumerate(cells)
    ]
    facts = [f"{column} is {cell}" if column else cell for column, cell in named[1:] if cell]
    kind, name = named[0]
    subject = f"{name} ({kind})" if kind and name else name
    return f"For {subject}, {'; '.join(facts)}." if facts else subject


def _spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = min(end, start + _LONGEST_RUN)
        run = re.sub(r"[\r\n\f]", " ", text[start:stop])
        found = sentencex.get_sentence_boundaries("en", run)
        starts = {each["start_index"] for each in found}
        starts |= {match.end() for match in _AFTER_UNIT.finditer(run)}
        cuts = sorted({start + each for each in starts} | {start, stop})
        if stop < end and len(cuts) > 2:
            cuts.pop()  # the last sentence of a run is unfinished
        for first, last in pairwise(cuts):
            yield from _shortened(text, first, last)
        start = cuts[-1]


def _shortened(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > _LONGEST_SENTENCE:
            stop = start + _LONGEST_SENTENCE
            cuts = (cut.match(text, start, stop) for cut in _CUTS)
            stop = next((cut.end() for cut in cuts if cut and len(cut[0]) > 60), stop)
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop

"""Take values out of everything that is not drawn: strings, names, comments, binary streams."""

import pikepdf
from pikepdf import Array, ContentStreamInstruction, Dictionary, Name, Stream, String

from guardrail.pdf import binary
from guardrail.pdf.content import OPERATORS, ContentStream, meant_operands
from guardrail.pdf.finder import Finder, distinct
from guardrail.pdf.log import Hit, Recorder
from guardrail.pdf.objects import Node, Obj, draws, entries, get, listed, spelling, walk
from guardrail.pdf.strings import Strings, text_of, without

_MASK = "[REDACTED]"
# Other objects refer to these by their spelling, so each gets a mask of its own.
_IDENTIFIERS = ("/Names", "/Limits", "/D", "/Dest", "/T", "/NM", "/ID", "/Fields", "/Headers")
_STAND_INS = ("/ActualText", "/Alt", "/E")


class Scrubber:
    """It removes what is to go from everything that is not drawn on a page."""

    def __init__(self, finder: Finder, record: Recorder) -> None:
        self._finder = finder
        self._record = record
        self._numbers: dict[str, int] = {}

    def scrub(self, pdf: pikepdf.Pdf, *, redacted: bool) -> None:
        self._strings = Strings(self._finder, redacted=redacted)
        self._renamed = False
        for node in walk(pdf):
            self._scrub_entries(node)
            if draws(node):
                self._scrub_content(pdf, node)
            elif isinstance(node.value, Stream) and node.key != "/Contents":
                binary.scrub(node, self._finder, self._record)
        if self._renamed:
            _sort_names(get(pdf.Root, "/Names", "/Dests"))
            _sort_names(get(pdf.Root, "/StructTreeRoot", "/IDTree"))

    def _scrub_entries(self, node: Node) -> None:
        container = node.value
        for slot, value in entries(container):
            if hits := self._strings.in_value(value, node, slot):
                self._note(hits, node)
                key = slot if isinstance(slot, str) else node.key
                container[slot] = value = self._masked(value, hits, key)
            if isinstance(slot, str) and (hits := self._strings.in_name(slot, node.key)):
                self._note(hits, node)
                del container[slot]
                container[self._new_name(slot)] = value

    def _masked(self, value: Obj, hits: list[Hit], key: str) -> Obj:
        if isinstance(value, Name):
            return Name(self._new_name(spelling(value)))
        if not isinstance(value, String):
            return 0
        if key == "/URI":
            return String("")
        text = text_of(value)
        if key in _IDENTIFIERS:
            self._renamed = True
            return String(without(text, hits, f"[REDACTED {self._number(text)}]"))
        return String(without(text, hits, _MASK))

    def _scrub_content(self, pdf: pikepdf.Pdf, node: Node) -> None:
        content = ContentStream(node.value)
        # One glyph can show a whole text, which no reader would extract.
        in_glyph = content.shown_bytes() if node.key == "/CharProcs" else b""
        if in_glyph and (hits := self._finder.find(in_glyph.decode("latin-1"))):
            self._note(hits, node)
            content.write(pdf, content.without_text)
            content = ContentStream(node.value)
        if content.is_plain and not any(map(self._strings.in_name, content.names)):
            return
        kept = []
        for instruction in content.instructions():
            operator = spelling(instruction.operator)
            if not isinstance(instruction, ContentStreamInstruction):
                kept.append(instruction)
            elif operator in OPERATORS:
                operands = meant_operands(operator, list(instruction.operands))
                operands = [self._scrub_operand(each, node) for each in operands]
                kept.append(ContentStreamInstruction(operands, instruction.operator))
        content.write(pdf, pikepdf.unparse_content_stream(kept))

    def _scrub_operand(self, operand: Obj, node: Node) -> Obj:
        if isinstance(operand, Name) and (hits := self._strings.in_name(spelling(operand))):
            self._note(hits, node)
            return Name(self._new_name(spelling(operand)))
        if isinstance(operand, Dictionary):
            for key, value in entries(operand):
                # These repeat the glyphs piece by piece, and would outlive them.
                is_repeat = key in _STAND_INS and node.page in self._record.pages
                if is_repeat or isinstance(value, Dictionary):
                    del operand[key]
            for container in (operand, *(value for _, value in entries(operand))):
                self._scrub_entries(node._replace(value=container, place="structure"))
        return operand

    def _new_name(self, name: str) -> str:
        return f"/Redacted{self._number(name)}"

    def _number(self, text: str) -> int:
        return self._numbers.setdefault(text, len(self._numbers) + 1)

    def _note(self, hits: list[Hit], node: Node) -> None:
        self._record.removed(distinct(hits), node.place, node.page)
        self._record.seen(hits)


def _sort_names(tree: Obj) -> None:
    """Readers search a name tree by halving, so renamed entries have to move."""
    if not isinstance(tree, Dictionary):
        return
    pairs: list[tuple[Obj, Obj]] = []
    waiting, seen = [tree], set()
    while waiting:
        names = listed(get(branch := waiting.pop(), "/Names"))
        pairs += zip(names[::2], names[1::2], strict=False)
        for kid in listed(get(branch, "/Kids")):
            if isinstance(kid, Dictionary) and not (kid.is_indirect and kid.objgen in seen):
                seen.add(kid.objgen)
                waiting.append(kid)
    pairs = sorted(
        (each for each in pairs if isinstance(each[0], String)), key=lambda p: bytes(p[0])
    )
    tree["/Names"] = Array([each for pair in pairs for each in pair])
    if "/Kids" in tree:
        del tree["/Kids"]

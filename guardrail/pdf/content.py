"""What a content stream holds besides the text that it shows."""

import re
from functools import cached_property

import pikepdf
from pikepdf import Array, Dictionary, Name, Stream, String

from guardrail.pdf.objects import Obj, get, listed

_LITERAL = rb"\((?:[^()\\]++|\\.|\((?:[^()\\]++|\\.)*+\))*+\)"
_STRING = rb"(?:%b|<[0-9A-Fa-f\s]*+>)" % _LITERAL
_SHOWN = re.compile(rb"(?s)%b\s*+(?:Tj|'|\")|\[(?:[-+.\d\s]++|%b)*+\]\s*+TJ" % (_STRING, _STRING))
_NUMBERED_MARK = re.compile(rb"<<\s*/MCID \d+\s*>>")
_NAME = re.compile(rb"/[^\s/\[\]<>()%]*")
_ESCAPE = re.compile(rb"#([0-9A-Fa-f]{2})")
_NUMBERS = b"0123456789+-.[]"
_BLANKS = bytes.maketrans(_NUMBERS, b" " * len(_NUMBERS))
# A circle has four segments, and a rounded box eight.
_LETTER_SHAPE = re.compile(rb"m(?: [lcvy]\b){10}")
_ONE_STRING = ("Tj", "'", '"')
_OPERATORS = (
    "b B b* B* BDC BMC BT BX c cm CS cs d d0 d1 Do DP EMC ET EX f F f* G g gs h i j J K k l m M MP "
    "n q Q re RG rg ri s S SC sc SCN scn sh T* Tc Td TD Tf Tj TJ TL Tm Tr Ts Tw Tz v w W W* y ' \""
)
OPERATORS = frozenset(_OPERATORS.split())
_PLAIN = {each.encode().translate(None, _NUMBERS) for each in OPERATORS}


class ContentStream:
    """Parsing is slow, and most streams are plain enough to be judged without it."""

    def __init__(self, owner: Obj) -> None:
        """`owner` is a page, or a stream that draws."""
        self.owner = owner
        streams = [owner] if isinstance(owner, Stream) else listed(get(owner, "/Contents"))
        self.data = b"\n".join(each.read_bytes() for each in streams if isinstance(each, Stream))

    @cached_property
    def without_text(self) -> bytes:
        return _SHOWN.sub(b" ", self.data)

    @cached_property
    def names(self) -> set[str]:
        return {
            _ESCAPE.sub(lambda code: bytes([int(code[1], 16)]), each).decode(
                "utf-8", "surrogateescape"
            )
            for each in set(_NAME.findall(self.without_text))
        }

    @cached_property
    def _operators(self) -> list[bytes]:
        rest = _NAME.sub(b" ", _NUMBERED_MARK.sub(b" ", self.without_text))
        return rest.translate(_BLANKS).split()

    @property
    def is_plain(self) -> bool:
        """Whether it has no comment, no inline image, and no string but those that it shows."""
        return _PLAIN.issuperset(self._operators)

    @property
    def has_inline_image(self) -> bool:
        return b"BI" in self._operators

    @property
    def letter_shapes(self) -> float:
        """About how many letters its paths could spell, as outlines, strokes or dots."""
        count = self._operators.count
        outlines = len(_LETTER_SHAPE.findall(b" ".join(self._operators))) if count(b"m") else 0
        return outlines + count(b"c") / 100 + (count(b"l") + count(b"re")) / 1000

    def shown_bytes(self) -> bytes:
        """The literal strings that it shows, as they are stored."""
        return b"".join(re.findall(_LITERAL, b"".join(_SHOWN.findall(self.data)), re.S))

    def instructions(self) -> list[Obj]:
        return list(pikepdf.parse_content_stream(self.owner))

    def write(self, pdf: pikepdf.Pdf, data: bytes) -> None:
        if isinstance(self.owner, Stream):
            self.owner.write(data)
        else:
            self.owner["/Contents"] = pdf.make_stream(data)


def meant_operands(operator: str, operands: list[Obj]) -> list[Obj]:
    """Without the strings and dictionaries that the operator would ignore."""
    if operator in ("BDC", "DP"):
        return operands[-2:]
    if operator == "TJ":
        return operands[-1:]
    if operator in _ONE_STRING:
        return operands[-3:] if operator == '"' else operands[-1:]
    return [
        each
        for each in operands
        if isinstance(each, Name)
        or not any(isinstance(item, String | Dictionary | Array) for item in listed(each))
    ]

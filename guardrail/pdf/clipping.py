"""MuPDF lists no text that only serves as a clip, so while the work goes on it is also filled."""

import re

import pikepdf
from pikepdf import ContentStreamInstruction

from guardrail.pdf.content import ContentStream
from guardrail.pdf.objects import Node, draws

CLIP, FILL_AND_CLIP = 7, 4


def using_mode(nodes: list[Node], mode: int) -> list[ContentStream]:
    setting = re.compile(rb"%d\s+Tr\b" % mode)
    contents = (ContentStream(node.value) for node in nodes if draws(node))
    return [each for each in contents if b"Tr" in each.data and setting.search(each.without_text)]


def change_mode(pdf: pikepdf.Pdf, contents: list[ContentStream], old: int, new: int) -> None:
    for content in contents:
        changed = [
            ContentStreamInstruction([new], each.operator)
            if each.operator == pikepdf.Operator("Tr") and list(each.operands) == [old]
            else each
            for each in content.instructions()
        ]
        content.write(pdf, pikepdf.unparse_content_stream(changed))

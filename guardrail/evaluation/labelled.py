"""A text whose right answer is known."""

from typing import NamedTuple

from guardrail.results import Channel


class LabelledText(NamedTuple):
    """This text is known to be an injection, or to be harmless."""

    id: str
    text: str
    is_injection: bool
    source: str = ""
    channel: Channel = "user"

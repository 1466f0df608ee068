"""Find a chunk of a stream in text that is not JSON, such as a server-sent event or a log line."""

import re

from guardrail.payloads.layouts import catalog

# For a matcher that reads every text anyway. Whatever quotes a chunk has it, or has it as a key.
CHUNK_TRIGGER = r'(?-i:delta["\n]|"candidates")'
_QUOTED = re.compile("|".join(catalog.QUOTED_CHUNKS))


def is_an_event_stream(text: str) -> bool:
    """Tell whether `text` opens as server-sent events do."""
    return text.lstrip().startswith(("data:", "event:", "id:"))


def may_quote_a_chunk(text: str) -> bool:
    """Tell cheaply whether `text`, or a JSON string that it spells, may quote a chunk."""
    return "delta" in text or "candidates" in text


def quotes_a_chunk(text: str) -> bool:
    return may_quote_a_chunk(text) and _QUOTED.search(text) is not None

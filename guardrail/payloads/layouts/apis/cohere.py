"""This is what Cohere's chat and rerank APIs add to OpenAI's layout: their documents."""

from guardrail.payloads.layouts.signs import is_list, is_text
from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    DOCUMENT,
    PLAIN,
    ApiTable,
    Spec,
    Variant,
    each,
)

_DOCUMENTS = {"documents": DOCUMENT}

TABLE = ApiTable(
    variants=(
        Variant({"documents": is_list, "messages": is_list}, _DOCUMENTS),
        Variant({"documents": is_list, "message": is_text}, _DOCUMENTS),
        Variant({"documents": is_list, "query": is_text}, _DOCUMENTS),
    ),
    items=each(
        "content-delta tool-plan-delta tool-call-delta",
        Spec("other", {"delta": ASSISTANT}, is_chunk=True),
    ),
    messages={"assistant": {"tool_plan": PLAIN, "citations": DOCUMENT}},
    blocks={"document": DOCUMENT},
    quoted_chunks=(r'"type" ?: ?"(?:content|tool-plan|tool-call)-delta"',),
)

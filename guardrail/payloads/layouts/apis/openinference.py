"""These are the attributes of OpenInference, which spells lists in its keys."""

from guardrail.payloads.layouts.apis.litellm import MODEL_PARAMETERS
from guardrail.payloads.layouts.signs import is_text
from guardrail.payloads.layouts.specs import (
    BODY,
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    LINK,
    RESULT_ID,
    RESULT_NAME,
    SEALED,
    SYSTEM,
    TEXT,
    TOOL_CALL,
    TOOL_DESCRIPTION,
    TOOL_RESULT,
    USER,
    ApiTable,
    IndexedList,
    Spec,
    Variant,
    each,
)

_PART = "message.contents.#.message_content"
_CALL = "message.tool_calls.#.tool_call"
_MESSAGE = {
    "message.content": Spec(holds="parts"),
    "message.tool_call_id": RESULT_ID,
    "message.name": RESULT_NAME,
    **each("message.function_call_name message.function_call_arguments_json", TOOL_CALL),
    f"{_PART}.text": TEXT,
    **each(f"{_PART}.signature {_PART}.encrypted_content {_PART}.data", SEALED),
    **{f"{_PART}.{kind}.{kind}.url": LINK for kind in ("image", "audio", "video")},
    f"{_PART}.audio.audio.transcript": TEXT,
    f"{_PART}.document.document.url": LINK.by("document"),
    **each(f"{_PART}.document.document.content {_PART}.document.document.name", DOCUMENT),
    f"{_CALL}.id": CALL_ID,
    f"{_CALL}.function.name": CALL_NAME,
    f"{_CALL}.function.arguments": TOOL_CALL,
    f"{_CALL}.reasoning_signature": SEALED,
}
_DOCUMENTS = IndexedList("document", {"document.url": LINK})
_IMAGES = IndexedList("other", {"image.url": LINK})
# In the span of a call to a model these are its bodies. In others, a user may have typed them.
_BODIES = each("input.value output.value", BODY)

TABLE = ApiTable(
    envelope={
        **each("tool.description tool.parameters tool.json_schema", TOOL_DESCRIPTION),
        "llm.invocation_parameters": Spec(
            "other", MODEL_PARAMETERS, reads="envelope", unwraps=True
        ),
        "llm.function_call": TOOL_CALL,
        "llm.prompt_template.template": SYSTEM,
        **each("llm.prompt_template.variables reranker.query", USER),
    },
    variants=(
        Variant({"llm.input_messages.0.message.role": is_text}, _BODIES),
        Variant({"llm.invocation_parameters": is_text}, _BODIES),
        Variant(
            {"tool.name": is_text, "openinference.span.kind": is_text},
            {"tool.name": RESULT_NAME, "input.value": TOOL_CALL, "output.value": TOOL_RESULT},
        ),
        Variant({"retrieval.documents.0.document.content": is_text}, {"output.value": DOCUMENT}),
    ),
    indexed={
        "llm.input_messages": IndexedList("user", _MESSAGE, author="message.role"),
        "llm.output_messages": IndexedList("assistant", _MESSAGE, author="message.role"),
        "llm.prompts": IndexedList("user"),
        "llm.choices": IndexedList("assistant"),
        "llm.tools": IndexedList("tool_description"),
        **dict.fromkeys(("retrieval.documents", "input.documents", "output.documents"), _DOCUMENTS),
        **dict.fromkeys(("reranker.input_documents", "reranker.output_documents"), _DOCUMENTS),
        **dict.fromkeys(("input.images", "output.images"), _IMAGES),
    },
)

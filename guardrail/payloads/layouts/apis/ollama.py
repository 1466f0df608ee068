"""These are Ollama's own APIs, for chat and for generating."""

from guardrail.payloads.layouts.apis.openai_chat import TOOL_CALLS
from guardrail.payloads.layouts.signs import is_false, is_list, is_object, is_present, is_text
from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    BLOCKS,
    FILE,
    FILE_OR_LINK,
    PLAIN,
    RESULT_NAME,
    SYSTEM,
    TOOL_DESCRIPTION,
    TURNS,
    USER,
    ApiTable,
    Spec,
    Variant,
    each,
)

_IMAGES = Spec(members={"value": FILE_OR_LINK}, holds="file_or_link")

TABLE = ApiTable(
    envelope={"messages": TURNS, "message": TURNS, "tools": TOOL_DESCRIPTION},
    variants=(
        Variant({"messages": is_list, "model": is_text}, {"format": SYSTEM}),
        Variant(
            {"prompt": is_text, "model": is_text},
            {
                **each("prompt suffix", USER),
                **each("system template format", SYSTEM),
                "images": _IMAGES,
            },
        ),
        Variant(
            {"done": is_present, "model": is_text, "response": is_text},
            {**each("response thinking logprobs", ASSISTANT), "image": FILE},
        ),
        Variant(
            {"done": is_present, "model": is_text, "message": is_object}, {"logprobs": ASSISTANT}
        ),
        Variant({"done": is_false, "model": is_text, "response": is_text}, chunk_depth=0),
        Variant({"done": is_false, "model": is_text, "message": is_object}, chunk_depth=0),
    ),
    messages={
        None: {"content": BLOCKS, "images": _IMAGES},
        "assistant": {"thinking": PLAIN, "tool_calls": TOOL_CALLS},
        "tool_result": {"tool_name": RESULT_NAME},
    },
)

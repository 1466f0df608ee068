"""These are LangChain's messages, in each of the ways that it serialises them."""

from guardrail.payloads.layouts.scopes import Role
from guardrail.payloads.layouts.signs import has, is_one_of, is_text, is_unset
from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    BLOCKS,
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    FILE,
    FILE_OR_LINK,
    INNER_BLOCKS,
    LINK,
    PLAIN,
    PROVIDER_DATA,
    RESULT_ID,
    RESULT_NAME,
    SEALED,
    TEXT,
    TOOL_CALL,
    ApiTable,
    Spec,
    Variant,
    each,
)

_TYPES: dict[str, Role] = {
    "system": "system",
    "human": "user",
    "ai": "assistant",
    "tool": "tool_result",
    "function": "tool_result",
    # It is known by its role. Without one that we know, it is the user's.
    "chat": "user",
}
_CHUNKS: dict[str, Role] = {
    "SystemMessageChunk": "system",
    "HumanMessageChunk": "user",
    "AIMessageChunk": "assistant",
    "ToolMessageChunk": "tool_result",
    "FunctionMessageChunk": "tool_result",
    "ChatMessageChunk": "user",
}
_CALL = Spec("tool_call", {"id": CALL_ID, "name": CALL_NAME})
_MEDIA = Spec(
    members={**each("url file_id file_uri", LINK), "base64": FILE, "data": FILE_OR_LINK},
    # Before version 1, `id` was the file's, and not the block's.
    variants=(
        Variant(
            {"source_type": is_text, "url": is_unset, "data": is_unset, "text": is_unset},
            {"id": LINK},
        ),
    ),
)
_KEPT = Spec(
    "other",
    {
        **PROVIDER_DATA.members,
        **each("tool_calls function_call", TOOL_CALL),
        **each("refusal reasoning_content", ASSISTANT),
        "reasoning": PROVIDER_DATA.by("assistant"),
        "__gemini_function_call_thought_signatures__": Spec(rest=SEALED),
    },
)

TABLE = ApiTable(
    items={
        **{
            kind: Spec("other", {"content": BLOCKS.by(role)}, is_chunk=True)
            for kind, role in _CHUNKS.items()
        },
        "constructor": Spec(
            "other",
            {"kwargs": Spec("other", reads="message")},
            variants=(Variant({"kwargs": has("type", is_one_of(*_CHUNKS))}, chunk_depth=0),),
        ),
    },
    # Among a conversation's messages, a chunk is the sum of its stream.
    typed_authors={**_TYPES, **_CHUNKS},
    wrappers={"constructor": "kwargs", **dict.fromkeys([*_TYPES, *_CHUNKS], "data")},
    messages={
        None: {"content": BLOCKS},
        "assistant": {
            "tool_calls": _CALL,
            **each("invalid_tool_calls tool_call_chunks", TOOL_CALL),
            "additional_kwargs": _KEPT,
        },
        "tool_result": {"tool_call_id": RESULT_ID, "name": RESULT_NAME, "artifact": PLAIN},
    },
    blocks={
        "text": Spec(members={"text": TEXT, "annotations": DOCUMENT}),
        "refusal": PLAIN,
        "reasoning": Spec("assistant", {"encrypted_content": SEALED}),
        **each("image video audio media", _MEDIA),
        **each("file text-plain", _MEDIA.by("document")),
        **each(
            "tool_call tool_call_chunk invalid_tool_call server_tool_call server_tool_call_chunk",
            _CALL,
        ),
        "server_tool_result": Spec(
            "tool_result", {"tool_call_id": RESULT_ID, "output": INNER_BLOCKS}
        ),
        # It holds a block of the provider's that LangChain does not know either.
        "non_standard": PROVIDER_DATA.by("document"),
    },
    any_block={"extras": PROVIDER_DATA},
)

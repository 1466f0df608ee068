"""This is Anthropic's Messages API, with the blocks that are in beta."""

from guardrail.payloads.layouts.signs import is_list, is_one_of
from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    BLOCKS,
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    FILE,
    FIXED,
    INNER_BLOCKS,
    LINK,
    OTHER,
    PLAIN,
    PROVIDER_DATA,
    RESULT_ID,
    SEALED,
    SYSTEM,
    TEXT,
    TOOL_DESCRIPTION,
    ApiTable,
    Spec,
    Variant,
    each,
)

SETTINGS = {"system": BLOCKS.by("system"), **each("output_config output_format", SYSTEM)}
_RESULT = Spec("tool_result", {"tool_use_id": RESULT_ID, "content": INNER_BLOCKS})
_RESULTS = each(
    "tool_result mcp_tool_result web_search_tool_result web_fetch_tool_result advisor_tool_result"
    " code_execution_tool_result bash_code_execution_tool_result tool_search_tool_result"
    " text_editor_code_execution_tool_result",
    _RESULT,
)
_CALL = Spec("tool_call", {"id": CALL_ID, "name": CALL_NAME})
_FILE_ID = Spec(members={"file_id": LINK})

TABLE = ApiTable(
    variants=(
        Variant({"messages": is_list}, SETTINGS),
        Variant(
            {"role": is_one_of("assistant"), "type": is_one_of("message")},
            {"content": BLOCKS.by("assistant"), "incomplete_content": ASSISTANT},
        ),
    ),
    items={
        **_RESULTS,
        "content_block_start": Spec("other", {"content_block": BLOCKS.by("assistant")}),
        "content_block_delta": Spec(
            "other", {"delta": PROVIDER_DATA.by("assistant")}, is_chunk=True
        ),
    },
    authors={"user": "user", "assistant": "assistant", "system": "system"},
    messages={None: {"content": BLOCKS}},
    blocks={
        "text": Spec(
            members={"text": TEXT, "citations": Spec("document", {"encrypted_index": SEALED})}
        ),
        "image": Spec(members={"source": INNER_BLOCKS}),
        "document": Spec("document", {"source": INNER_BLOCKS}),
        "search_result": Spec("document", {"content": INNER_BLOCKS}),
        "container_upload": _FILE_ID,
        "thinking": Spec("assistant", {"thinking": FIXED, "signature": SEALED}),
        "redacted_thinking": Spec("assistant", {"data": SEALED}),
        "compaction": Spec(
            "assistant",
            {
                "content": FIXED,
                **each("encrypted_content signature", SEALED),
                "tool_changes": TOOL_DESCRIPTION,
            },
        ),
        "fallback": OTHER,
        **each("tool_use server_tool_use mcp_tool_use", _CALL),
        **each("mcp_tool_listing tool_addition tool_removal", TOOL_DESCRIPTION),
        **_RESULTS,
        # The sources of an image or a document.
        "base64": Spec(members={"data": FILE}),
        "url": Spec(members={"url": LINK}),
        "file": _FILE_ID.by("document"),
        "content": Spec(members={"content": INNER_BLOCKS}),
        # What a result holds.
        **each(
            "web_search_result advisor_redacted_result", Spec(members={"encrypted_content": SEALED})
        ),
        **each(
            "web_fetch_result code_execution_result bash_code_execution_result"
            " encrypted_code_execution_result",
            Spec(members={"content": INNER_BLOCKS, "encrypted_stdout": SEALED}),
        ),
        **each("code_execution_output bash_code_execution_output", _FILE_ID),
        **each(
            "tool_reference browser_state advisor_result tool_search_tool_search_result"
            " text_editor_code_execution_view_result text_editor_code_execution_create_result"
            " text_editor_code_execution_str_replace_result",
            PLAIN,
        ),
        **{f"{kind}_error": PLAIN for kind in _RESULTS if kind.endswith("_tool_result")},
    },
    untyped_block={"cache_control": OTHER, "citations": DOCUMENT, "source": INNER_BLOCKS},
    quoted_chunks=(r'"type" ?: ?"content_block_delta"',),
)

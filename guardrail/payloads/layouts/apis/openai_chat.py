"""This is OpenAI's Chat Completions API, with what compatible servers add to it."""

from guardrail.payloads.layouts.signs import is_empty, is_list, is_present, is_set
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
    LINK_MEMBERS,
    PLAIN,
    PROVIDER_DATA,
    RESULT_ID,
    RESULT_NAME,
    SEALED,
    SYSTEM,
    TEXT,
    TEXT_BLOCK,
    TOOL_CALL,
    TOOL_DESCRIPTION,
    TURNS,
    ApiTable,
    Spec,
    Variant,
    each,
)

_NAMED = Spec("tool_call", {"name": CALL_NAME}, names="details")
TOOL_CALLS = Spec(
    "tool_call",
    {
        "id": CALL_ID,
        **each("function custom", _NAMED),
        **each("extra_content provider_specific_fields", PROVIDER_DATA),
    },
)
_REPLY = {"message": Spec("assistant", reads="message"), **each("text logprobs", ASSISTANT)}
_CHOICE = Spec(
    "other",
    {"message": Spec("other", reads="message")},
    variants=(
        # A quiz has choices with a text too.
        Variant({"finish_reason": is_present}, _REPLY),
        Variant({"logprobs": is_present}, _REPLY),
        Variant({"delta": is_set, "message": is_empty}, {"delta": ASSISTANT}, chunk_depth=2),
    ),
)
_AUDIO = Spec(members={"data": FILE})
_FILE = Spec(members=LINK_MEMBERS)
_LINKED = "image_url image_file audio_url video_url document_url"

TABLE = ApiTable(
    envelope={
        "messages": TURNS,
        "choices": _CHOICE,
        "tools": TOOL_DESCRIPTION,
        "b64_json": FILE,
    },
    variants=(
        Variant(
            {"messages": is_list},
            {
                "functions": TOOL_DESCRIPTION,
                "response_format": SYSTEM,
                "prediction": Spec("user", {"content": INNER_BLOCKS}),
            },
        ),
    ),
    authors={
        "system": "system",
        "developer": "system",
        "user": "user",
        "assistant": "assistant",
        "tool": "tool_result",
        "function": "tool_result",
    },
    messages={
        None: {
            "content": BLOCKS,
            "attachments": Spec("other", LINK_MEMBERS),
            "file_ids": LINK.by("other"),
        },
        "assistant": {
            **each("refusal reasoning reasoning_content", PLAIN),
            "reasoning_details": Spec(members={"text": FIXED, **each("signature data", SEALED)}),
            "annotations": DOCUMENT,
            "extra_content": PROVIDER_DATA.by("other"),
            "tool_calls": TOOL_CALLS,
            "function_call": TOOL_CALL,
            "audio": _AUDIO,
        },
        "tool_result": {"tool_call_id": RESULT_ID, "name": RESULT_NAME},
    },
    blocks={
        "text": TEXT_BLOCK,
        "refusal": PLAIN,
        "input_audio": Spec(members={"input_audio": _AUDIO}),
        "file": Spec("document", {"file": LINK}),
        **{kind: Spec(members={kind: LINK, "url": LINK}) for kind in _LINKED.split()},
    },
    untyped_block={
        "text": TEXT,
        "content": INNER_BLOCKS,
        "input_audio": _AUDIO,
        "file": _FILE,
        **each(f"{_LINKED} file_id file_url", LINK),
    },
    quoted_chunks=(r'"choices" ?: ?\[ ?\{[^\[\]{}]{0,200}?"delta" ?: ?\{',),
)

"""These are OpenAI's Responses and Realtime APIs, which share their items."""

from guardrail.payloads.layouts.signs import (
    is_list,
    is_object,
    is_one_of,
    is_present,
    is_set,
    is_text,
)
from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    FILE,
    INNER_BLOCKS,
    LINK,
    LINK_MEMBERS,
    OTHER,
    PLAIN,
    RESULT_BLOCKS,
    RESULT_ID,
    RESULT_NAME,
    SEALED,
    SYSTEM,
    TEXT,
    TEXT_BLOCK,
    TOOL_CALL,
    TOOL_DESCRIPTION,
    TOOL_RESULT,
    TURNS,
    USER,
    ApiTable,
    Spec,
    Variant,
    each,
)

_INPUT = Spec("user", reads="item", lists_turns=True)
_OUTPUT = Spec("other", reads="item", lists_turns=True)
SETTINGS = {
    "instructions": Spec("system", reads="item"),
    "prompt": Spec("user", {"variables": Spec(rest=Spec(members=LINK_MEMBERS))}),
    "text": Spec(members={"format": SYSTEM}),
    "output_text": ASSISTANT,
}
_SESSION = Spec("other", SETTINGS, reads="envelope")
_CALL = Spec(
    "other",
    {
        "call_id": CALL_ID,
        "name": CALL_NAME,
        **each("arguments input action actions operation queries code", TOOL_CALL),
        "fingerprint": SEALED,
        # A tool that the provider runs has its result in the same item.
        **each("output outputs results error", RESULT_BLOCKS),
    },
)
_RESULT = Spec(
    "other",
    {"call_id": RESULT_ID, "name": RESULT_NAME, **each("output result", RESULT_BLOCKS)},
)
_REPLY_BLOCKS = INNER_BLOCKS.by("assistant")
_ITEMS = {
    **each(
        "function_call custom_tool_call mcp_call mcp_approval_request file_search_call"
        " web_search_call computer_call code_interpreter_call local_shell_call shell_call"
        " apply_patch_call tool_search_call clock_call video_metadata_call video_read_call program",
        _CALL,
    ),
    **each(
        "function_call_output custom_tool_call_output computer_call_output shell_call_output"
        " local_shell_call_output apply_patch_call_output clock_call_output program_output"
        " video_metadata_call_output video_read_call_output",
        _RESULT,
    ),
    "image_generation_call": Spec("assistant", {"result": FILE}),
    "reasoning": Spec(
        "other", {**each("summary content", _REPLY_BLOCKS), "encrypted_content": SEALED}
    ),
    "compaction": Spec("other", {"encrypted_content": SEALED}),
    **each(
        "mcp_list_tools tool_search_output additional_tools",
        Spec("other", {"tools": TOOL_DESCRIPTION, "error": DOCUMENT}),
    ),
    "configuration_update": Spec("other", {"tools": TOOL_DESCRIPTION, "text": SYSTEM}),
    **each(
        "mcp_approval_response item_reference compaction_trigger reasoning_deadline"
        " current_time_reminder",
        OTHER,
    ),
}


def _events(names: str, ending: str, spec: Spec) -> dict[str, Spec]:
    return {f"response.{name}.{ending}": spec for name in names.split()}


_SPOKEN = (
    "output_text refusal reasoning_text reasoning_summary_text audio.transcript"
    " output_audio_transcript"
)
_CALLED = (
    "function_call_arguments custom_tool_call_input mcp_call_arguments code_interpreter_call_code"
    " shell_call_command"
)
_SAID = Spec("other", each("text refusal transcript logprobs", ASSISTANT))
_ASKED = Spec("other", each("arguments input code command", TOOL_CALL))
_PART = Spec("other", {"part": _REPLY_BLOCKS})
_HEARD = "conversation.item.input_audio_transcription"
_EVENTS = {
    **_events(_SPOKEN, "delta", Spec("other", each("delta logprobs", ASSISTANT), is_chunk=True)),
    **_events(_CALLED, "delta", Spec("other", {"delta": TOOL_CALL}, is_chunk=True)),
    **_events("audio output_audio", "delta", Spec("other", {"delta": FILE}, is_chunk=True)),
    **_events(
        "shell_call_output_content", "delta", Spec("other", {"delta": TOOL_RESULT}, is_chunk=True)
    ),
    "response.*.delta": Spec("document", is_chunk=True),
    **_events(_SPOKEN, "done", _SAID),
    **_events(_CALLED, "done", _ASKED),
    "response.shell_call_command.added": _ASKED,
    "response.shell_call_output_content.done": Spec("other", {"output": TOOL_RESULT}),
    **_events("content_part reasoning_summary_part", "added", _PART),
    **_events("content_part reasoning_summary_part", "done", _PART),
    "response.output_text.annotation.added": Spec("other", {"annotation": DOCUMENT}),
    "response.image_generation_call.partial_image": Spec("other", {"partial_image_b64": FILE}),
    "response.create": Spec("other", {"response": _SESSION}),
    **each("session.update session.created session.updated", Spec("other", {"session": _SESSION})),
    "input_audio_buffer.append": Spec("other", {"audio": FILE}),
    f"{_HEARD}.delta": Spec("other", {"delta": USER}, is_chunk=True),
    **each(f"{_HEARD}.completed {_HEARD}.segment", Spec("other", each("transcript text", USER))),
}
_LINKED = Spec(members={**LINK_MEMBERS, **each("image_url audio_url video_id", LINK)})
_SPEECH = Spec(members={"audio": FILE, "transcript": TEXT, **each("audio_url file_id", LINK)})

TABLE = ApiTable(
    envelope={"input": TURNS.by("user"), "output": TURNS, "item": TURNS},
    variants=(
        Variant({"input": is_text}, SETTINGS),
        Variant({"input": is_list}, {**SETTINGS, "input": _INPUT}),
        Variant({"output": is_list}, {**SETTINGS, "output": _OUTPUT}),
        Variant({"previous_response_id": is_set}, SETTINGS),
        Variant({"conversation": is_set, "model": is_text}, SETTINGS),
        Variant({"prompt": is_object, "model": is_present}, SETTINGS),
        # A realtime session, as it is sent to create a client secret.
        Variant({"type": is_one_of("realtime")}, SETTINGS),
    ),
    items={**_ITEMS, **_EVENTS},
    # The item `additional_tools` has a role, and so is read as a message.
    messages={"system": {"tools": TOOL_DESCRIPTION}, "assistant": {"tools": TOOL_DESCRIPTION}},
    blocks={
        **each("input_text summary_text reasoning_text", TEXT_BLOCK),
        "output_text": Spec(members={"text": TEXT, "annotations": DOCUMENT}),
        "refusal": PLAIN,
        **each("input_image computer_screenshot input_video_reference image_result", _LINKED),
        "input_file": _LINKED.by("document"),
        **each("input_audio output_audio audio", _SPEECH),
        "image": Spec(members={"url": LINK}),
        **each("logs text_result", PLAIN),
    },
    untyped_block={
        "frames": INNER_BLOCKS,
        "audio": Spec(members={"audio_url": LINK}, holds="file_or_link"),
    },
    quoted_chunks=(r'"type" ?: ?"(?:response|conversation)\.[\w.]{1,60}\.delta"',),
)

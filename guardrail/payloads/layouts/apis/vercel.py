"""These are the Vercel AI SDK's messages, for the model and for the user interface."""

from guardrail.payloads.layouts.signs import is_list
from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    BLOCKS,
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    FILE,
    INNER_BLOCKS,
    LINK,
    LINK_MEMBERS,
    OTHER,
    PLAIN,
    PROVIDER_DATA,
    RESULT_BLOCKS,
    RESULT_ID,
    RESULT_NAME,
    SEALED,
    TEXT,
    TOOL_CALL,
    TOOL_RESULT,
    ApiTable,
    Spec,
    Variant,
    each,
)

# The file's id at each provider.
_REFERENCE = Spec(rest=LINK, holds="link")
_FILE = Spec(
    members={
        "url": LINK,
        "data": Spec(members={"data": FILE, "reference": _REFERENCE}, holds="file_or_link"),
        **each("fileId providerReference", _REFERENCE),
    }
)
_CALL = Spec("tool_call", {"toolCallId": CALL_ID, "toolName": CALL_NAME})
_RESULT = Spec(
    "tool_result",
    {"toolCallId": RESULT_ID, "toolName": RESULT_NAME, **each("output result", INNER_BLOCKS)},
)
_APPROVAL = Spec("other", {"signature": SEALED})
# In the user interface, one part holds both a call and its result.
_INVOCATION = {
    "toolCallId": SEALED.by("other"),
    "toolName": CALL_NAME,
    **each("input rawInput args", TOOL_CALL),
    **each("output result errorText", RESULT_BLOCKS),
    "approval": _APPROVAL,
}

TABLE = ApiTable(
    variants=(Variant({"messages": is_list}, each("system instructions", BLOCKS.by("system"))),),
    items={
        **each(
            "text-delta reasoning-delta",
            Spec("other", each("delta text textDelta", ASSISTANT), is_chunk=True),
        ),
        "tool-input-delta": Spec("other", each("delta inputTextDelta", TOOL_CALL), is_chunk=True),
        **each(
            "tool-call tool-result tool-error tool-input-available tool-input-error"
            " tool-output-available tool-output-error",
            Spec("other", {**_INVOCATION, "error": TOOL_RESULT}),
        ),
        **each("source-url source-document", DOCUMENT),
    },
    messages={
        None: {
            "content": BLOCKS,
            "parts": BLOCKS,
            "experimental_attachments": Spec("other", LINK_MEMBERS),
        }
    },
    blocks={
        "text": Spec(members={**each("text value", TEXT), "citations": DOCUMENT}),
        "reasoning": ASSISTANT,
        "step-start": Spec(members={"runningToolResults": TOOL_RESULT}),
        "steering-message": Spec("user", {"parts": INNER_BLOCKS}),
        "image": Spec(
            members={
                "image": Spec(
                    members={**LINK_MEMBERS, "detail": PLAIN}, rest=LINK, holds="file_or_link"
                )
            }
        ),
        "file": _FILE.by("document"),
        "reasoning-file": _FILE,
        **each("source-url source-document custom data-*", DOCUMENT),
        "tool-call": _CALL,
        "tool-result": _RESULT,
        **each("tool-approval-request tool-approval-response", _APPROVAL),
        "dynamic-tool": Spec("tool_call", _INVOCATION, rest=OTHER),
        # Before version 5.
        "tool-invocation": Spec(
            "tool_call", {"toolInvocation": Spec(members=_INVOCATION, rest=OTHER)}, rest=OTHER
        ),
        # The rest of the type is the tool's name.
        "tool-*": Spec("tool_call", {**_INVOCATION, "type": CALL_NAME}, rest=OTHER),
        # What a result holds.
        **each("json error-json error-text execution-denied", PLAIN),
        "content": Spec(members={"value": INNER_BLOCKS}),
        **each(
            "file-data file-url file-id file-reference image-data image-url image-file-id"
            " image-file-reference",
            _FILE,
        ),
    },
    any_block=each(
        "providerOptions providerMetadata callProviderMetadata resultProviderMetadata",
        PROVIDER_DATA,
    ),
    quoted_chunks=(r'"type" ?: ?"(?:text|reasoning|tool-input)-delta"',),
)

"""This is the Model Context Protocol. A server is a third party, and so is no operator."""

from guardrail.payloads.layouts.signs import is_list, is_object, is_one_of, is_present, is_text
from guardrail.payloads.layouts.specs import (
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    FILE,
    FILE_OR_LINK,
    INNER_BLOCKS,
    LINK,
    RESULT_BLOCKS,
    RESULT_ID,
    SEALED,
    SYSTEM,
    TEXT_BLOCK,
    TOOL_DESCRIPTION,
    TOOL_RESULT,
    ApiTable,
    Spec,
    Variant,
    each,
)

_RESOURCE = Spec("document", {"blob": FILE})
_MEDIA = Spec(members={"data": FILE_OR_LINK})
_HANDLES = each("progressToken requestState cursor nextCursor", SEALED)
_RESULT = {"content": RESULT_BLOCKS, "structuredContent": TOOL_RESULT}
_PARAMS = {**_HANDLES, "_meta": Spec(members=_HANDLES)}

TABLE = ApiTable(
    envelope={"tools": TOOL_DESCRIPTION},
    variants=(
        Variant(
            {"jsonrpc": is_text},
            {
                "params": Spec("other", {**_PARAMS, "systemPrompt": SYSTEM}, reads="envelope"),
                "error": TOOL_RESULT,
            },
        ),
        Variant(
            {"jsonrpc": is_text, "result": is_object},
            {
                "id": RESULT_ID,
                "result": Spec(
                    "tool_result",
                    {
                        **_RESULT,
                        **_HANDLES,
                        # A server's instructions say how to use its tools.
                        **each("tools instructions", TOOL_DESCRIPTION),
                        **each("prompts resources resourceTemplates", DOCUMENT),
                        "contents": _RESOURCE,
                        # A prompt that the user chose. Its messages can't claim the model's role.
                        "messages": Spec("user", {"content": INNER_BLOCKS}),
                    },
                ),
            },
        ),
        Variant(
            {"jsonrpc": is_text, "method": is_one_of("tools/call")},
            {
                "id": CALL_ID,
                "params": Spec("tool_call", {**_PARAMS, "name": CALL_NAME}, names="details"),
            },
        ),
        # A tool's result as a client library returns it.
        Variant({"isError": is_present, "content": is_list}, _RESULT),
    ),
    blocks={
        "text": TEXT_BLOCK,
        **each("image audio", _MEDIA),
        "resource": Spec("document", {"resource": _RESOURCE}),
        "resource_link": Spec("document", {"uri": LINK}),
        "tool_use": Spec("tool_call", {"id": CALL_ID, "name": CALL_NAME}),
        "tool_result": Spec("tool_result", {"toolUseId": RESULT_ID, "content": INNER_BLOCKS}),
    },
)

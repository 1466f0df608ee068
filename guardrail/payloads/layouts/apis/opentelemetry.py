"""These are OpenTelemetry's conventions for generative AI."""

from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    BLOCKS,
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    FILE,
    LINK,
    RESULT_ID,
    RESULT_NAME,
    TEXT,
    TOOL_CALL,
    TOOL_DESCRIPTION,
    TOOL_RESULT,
    USER,
    ApiTable,
    Spec,
    each,
)

_MESSAGES = Spec("other", reads="message", unwraps=True, lists_turns=True)

TABLE = ApiTable(
    envelope={
        **each("gen_ai.input.messages gen_ai.output.messages gen_ai.prompt", _MESSAGES),
        "gen_ai.completion": _MESSAGES.by("assistant"),
        "gen_ai.system_instructions": Spec("system", reads="block", holds="parts", unwraps=True),
        **each("gen_ai.tool.definitions gen_ai.tool.description", TOOL_DESCRIPTION),
        "gen_ai.tool.name": RESULT_NAME,
        "gen_ai.tool.call.arguments": TOOL_CALL,
        "gen_ai.tool.call.result": TOOL_RESULT,
        "gen_ai.retrieval.query.text": USER,
        "gen_ai.retrieval.documents": DOCUMENT,
    },
    messages={None: {"parts": BLOCKS}},
    blocks={
        "text": Spec(members={"content": TEXT}),
        "reasoning": ASSISTANT,
        "blob": Spec(members={"content": FILE}),
        "file": Spec("document", {"file_id": LINK}),
        "uri": Spec(members={"uri": LINK}),
        **each("tool_call server_tool_call", Spec("tool_call", {"id": CALL_ID, "name": CALL_NAME})),
        **each(
            "tool_call_response server_tool_call_response", Spec("tool_result", {"id": RESULT_ID})
        ),
    },
    events={
        "gen_ai.system.message": "system",
        "gen_ai.user.message": "user",
        "gen_ai.assistant.message": "assistant",
        "gen_ai.tool.message": "tool_result",
        "gen_ai.choice": "assistant",
    },
)

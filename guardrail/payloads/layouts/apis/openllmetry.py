"""These are the attributes of OpenLLMetry, which spells lists in its keys."""

from guardrail.payloads.layouts.signs import is_one_of
from guardrail.payloads.layouts.specs import (
    BODY,
    CALL_ID,
    CALL_NAME,
    PLAIN,
    RESULT_ID,
    RESULT_NAME,
    SYSTEM,
    TOOL_CALL,
    TOOL_DESCRIPTION,
    TOOL_RESULT,
    ApiTable,
    IndexedList,
    Spec,
    Variant,
    each,
)

_MESSAGE = {
    "content": Spec(holds="parts"),
    **each("refusal reasoning", PLAIN),
    "tool_call_id": RESULT_ID,
    "tool_calls.#.id": CALL_ID,
    **each("tool_calls.#.name tool_calls.#.function.name", CALL_NAME),
    **each(
        "tool_calls.#.arguments tool_calls.#.function.arguments function_call.name"
        " function_call.arguments",
        TOOL_CALL,
    ),
}

TABLE = ApiTable(
    envelope={
        # The library writes these as JSON, with what a user typed inside strings.
        **each("traceloop.entity.input traceloop.entity.output", BODY),
        **each("gen_ai.task.input gen_ai.task.output", BODY),
        **each("traceloop.prompt.template gen_ai.request.structured_output_schema", SYSTEM),
        "llm.request.functions": TOOL_DESCRIPTION,
        "mcp.response.value": TOOL_RESULT,
    },
    variants=(
        Variant(
            {"traceloop.span.kind": is_one_of("tool")},
            {
                "traceloop.entity.name": RESULT_NAME,
                **each("traceloop.entity.input gen_ai.task.input", TOOL_CALL),
                **each("traceloop.entity.output gen_ai.task.output", TOOL_RESULT),
            },
        ),
    ),
    indexed={
        "gen_ai.prompt": IndexedList("user", _MESSAGE, author="role"),
        "gen_ai.completion": IndexedList("assistant", _MESSAGE, author="role"),
        "llm.request.functions": IndexedList("tool_description"),
    },
)

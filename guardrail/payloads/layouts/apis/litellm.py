"""These are LiteLLM's logs, and what it adds to OpenAI's messages."""

from guardrail.payloads.layouts.apis import anthropic, openai_responses
from guardrail.payloads.layouts.signs import is_text
from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    BLOCKS,
    BODY,
    PROVIDER_DATA,
    SYSTEM,
    TOOL_DESCRIPTION,
    ApiTable,
    Spec,
    Variant,
    each,
)

# A request of any API, less its messages.
MODEL_PARAMETERS = {
    **anthropic.SETTINGS,
    **openai_responses.SETTINGS,
    "functions": TOOL_DESCRIPTION,
    "response_format": SYSTEM,
}
_THINKING = {"thinking_blocks": BLOCKS.by("assistant"), "reasoning_content": ASSISTANT}

TABLE = ApiTable(
    envelope={"proxy_server_request": BODY},
    variants=(
        Variant(
            {"call_type": is_text},
            each(
                "model_parameters optional_params",
                Spec("other", MODEL_PARAMETERS, reads="envelope"),
            ),
        ),
    ),
    messages={
        "assistant": {
            "thinking_blocks": BLOCKS,
            "reasoning_items": PROVIDER_DATA,
            "provider_specific_fields": Spec(
                "other", {**PROVIDER_DATA.members, **_THINKING}, reads="nested"
            ),
        },
    },
)

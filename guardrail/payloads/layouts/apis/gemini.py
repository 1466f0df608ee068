"""This is Gemini's API for generating content. Its keys come in camel case or in snake case."""

import re

from guardrail.payloads.layouts.signs import has, is_list, is_object, is_unset, lists
from guardrail.payloads.layouts.specs import (
    ASSISTANT,
    BLOCKS,
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    FILE,
    INNER_BLOCKS,
    LINK,
    OTHER,
    PLAIN,
    RESULT_ID,
    RESULT_NAME,
    SEALED,
    SYSTEM,
    TEXT,
    TOOL_DESCRIPTION,
    TURNS,
    ApiTable,
    Members,
    Spec,
    Variant,
    each,
)


def _in_both_cases(members: Members) -> dict[str, Spec]:
    snake = {re.sub("[A-Z]", r"_\g<0>", key).lower(): spec for key, spec in members.items()}
    return {**members, **snake}


# OpenAI has a `file_data` too, which is the file itself.
_FILE_DATA = Spec(members=_in_both_cases({"fileUri": LINK}), holds="file")
_CALL = Spec("tool_call", _in_both_cases({"id": CALL_ID, "name": CALL_NAME, "toolName": CALL_NAME}))
_RESULT = Spec("tool_result", {"id": RESULT_ID, "name": RESULT_NAME, "parts": INNER_BLOCKS})
_REPLY = Spec("assistant", reads="message")
_HAS_PARTS = has("parts", is_list)
_CANDIDATE = Spec(
    "other",
    _in_both_cases({"continuationToken": SEALED}),
    variants=(
        Variant(
            {"content": _HAS_PARTS},
            _in_both_cases(
                {
                    "content": _REPLY,
                    "logprobsResult": ASSISTANT,
                    **each("groundingMetadata citationMetadata urlContextMetadata", DOCUMENT),
                }
            ),
        ),
        # The last chunk of a stream has a reason, and can't be told from a whole reply.
        Variant(
            {"content": _HAS_PARTS, "finishReason": is_unset, "finish_reason": is_unset},
            chunk_depth=2,
        ),
    ),
)
_CONTENTS = TURNS.by("user")
# What the Live API's server sends is always a piece of a reply.
_LIVE = tuple(
    Variant({key: is_object}, {key: Spec("other", _in_both_cases({"modelTurn": _REPLY}))}, 0)
    for key in ("serverContent", "server_content")
)

TABLE = ApiTable(
    envelope=_in_both_cases(
        {
            # Clients give it the role `user`, which the API ignores.
            "systemInstruction": Spec("system", {"parts": BLOCKS, "text": TEXT}),
            **each("responseSchema responseJsonSchema", SYSTEM),
            **each("tools functionDeclarations", TOOL_DESCRIPTION),
            "automaticFunctionCallingHistory": _CONTENTS,
            "fileData": Spec(members=_FILE_DATA.members),
        }
    ),
    variants=(
        Variant({"contents": _HAS_PARTS}, {"contents": _CONTENTS}),
        Variant({"contents": lists(_HAS_PARTS)}, {"contents": _CONTENTS}),
        Variant({"candidates": lists(has("content", _HAS_PARTS))}, {"candidates": _CANDIDATE}),
        *_LIVE,
    ),
    authors={"user": "user", "model": "assistant"},
    messages={None: {"parts": BLOCKS}},
    untyped_block=_in_both_cases(
        {
            "text": TEXT,
            "thought": PLAIN,
            "thoughtSignature": SEALED,
            "inlineData": Spec(members={"data": FILE}),
            "fileData": _FILE_DATA,
            "audioTranscription": PLAIN,
            **each("functionCall toolCall executableCode", _CALL),
            **each("functionResponse toolResponse codeExecutionResult", _RESULT),
            **each(
                "mediaResolution mediaProcessing partMetadata videoMetadata audioMetadata"
                " imageMetadata speechMetadata documentMetadata spreadsheetMetadata",
                OTHER,
            ),
        }
    ),
    quoted_chunks=(r'data: ?\{ ?"candidates" ?: ?\[',),
)

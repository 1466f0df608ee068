"""This is Amazon Bedrock's Converse API. Its blocks have no type, only a key."""

from guardrail.payloads.layouts.signs import is_list, is_object, is_set
from guardrail.payloads.layouts.specs import (
    BLOCKS,
    CALL_ID,
    CALL_NAME,
    DOCUMENT,
    FILE,
    FIXED,
    INNER_BLOCKS,
    LINK,
    LINK_MEMBERS,
    OTHER,
    PLAIN,
    RESULT_ID,
    SEALED,
    SYSTEM,
    TEXT,
    TOOL_DESCRIPTION,
    USER,
    ApiTable,
    Spec,
    Variant,
    each,
)

_SOURCE = Spec(members={"bytes": FILE, "s3Location": LINK, "content": INNER_BLOCKS})
# Elsewhere, a string under the same key is the file or its address.
_MEDIA = Spec(members={**LINK_MEMBERS, "source": _SOURCE}, holds="file_or_link")
_DELTA = Spec(
    "assistant", {"reasoningContent": Spec(members=each("signature redactedContent", SEALED))}
)

TABLE = ApiTable(
    envelope={"toolSpec": TOOL_DESCRIPTION},
    variants=(
        Variant({"messages": is_list}, {"system": BLOCKS.by("system"), "outputConfig": SYSTEM}),
        Variant({"promptVariables": is_object}, {"promptVariables": USER}),
        # The event's name is in a header on the wire, and is a key above it in the SDKs.
        Variant({"contentBlockIndex": is_set, "delta": is_object}, {"delta": _DELTA}, 0),
        Variant(
            {"contentBlockDelta": is_object},
            {"contentBlockDelta": Spec("other", {"delta": _DELTA})},
            chunk_depth=0,
        ),
    ),
    authors={"user": "user", "assistant": "assistant", "system": "system"},
    messages={None: {"content": BLOCKS}},
    untyped_block={
        "text": TEXT,
        "json": PLAIN,
        **each("image video audio", _MEDIA),
        "document": Spec("document", {**_MEDIA.members, "name": FIXED}),
        "searchResult": Spec("document", {"content": INNER_BLOCKS}),
        "guardContent": Spec(members={"image": _MEDIA}),
        "citationsContent": Spec(members={"content": INNER_BLOCKS, "citations": DOCUMENT}),
        "reasoningContent": Spec(
            "assistant",
            {
                "reasoningText": Spec(members={"text": FIXED, "signature": SEALED}),
                "redactedContent": SEALED,
            },
        ),
        "toolUse": Spec("tool_call", {"toolUseId": CALL_ID, "name": CALL_NAME}),
        "toolResult": Spec("tool_result", {"toolUseId": RESULT_ID, "content": INNER_BLOCKS}),
        **each("toolAddition toolRemoval", TOOL_DESCRIPTION),
        "cachePoint": OTHER,
    },
    quoted_chunks=(r'"contentBlockDelta" ?: ?\{|"contentBlockIndex" ?: ?\d{1,9}, ?"delta"',),
)

"""Who wrote each part of an OpenAI, Anthropic or OpenTelemetry GenAI payload.

A scope is what is known about a JSON value from its position. Its `layout` looks at an object and
gives the scopes of the members. The system and assistant roles are not scored, so they are granted
only by an envelope or a message, never by anything inside a user's turn or a tool's result.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

from guardrail.payloads import otlp

Role = Literal["system", "user", "assistant", "tool_call", "tool_result", "document", "other"]
Object = Mapping[str, object]
# The scopes of the known members, and the scope of the keys and of every other member.
Layout = tuple[Mapping[str, "RoleContext"], "RoleContext"]


@dataclass(frozen=True, slots=True, eq=False)
class RoleContext:
    """This is what a JSON value's position says about who wrote it."""

    role: Role
    layout: Callable[[Object, Role], Layout] | None = None
    # What a string here is: a file in base64, the address or id of one, or the provider's sealed
    # data, which is never taken for a file. None: judge by its look.
    holds: Literal["file", "link", "sealed"] | None = None
    # Whether JSON inside a string here keeps this scope. Elsewhere a user may have typed it.
    unwraps: bool = False


def _envelope(found: Object, _role: Role) -> Layout:
    is_chat = type(found.get("messages")) is list
    is_call = (
        type(found.get("input")) in (str, list)
        or type(found.get("output")) is list
        or ("model" in found and type(found.get("prompt")) is tuple)
    )
    if _KIND_KEYS.isdisjoint(found):
        return _envelope_layout(is_chat, is_call)
    kind = _word(found, "type")
    is_event = kind.startswith(("response.", "content_block_"))
    if is_event and kind.endswith("delta"):
        return DELTA
    if kind.endswith(("_call", "_call_output")):
        return _IMAGE_CALL if kind == "image_generation_call" else _CALL
    if kind.endswith("tool_result"):
        return _BLOCKS["tool_result"]
    is_reply = kind == "message" and found.get("role") == "assistant"
    return _envelope_layout(is_chat, is_call, is_event, is_reply, _event_role(found))


def _event_role(found: Object) -> Role | None:
    """Who speaks in the body of an OpenTelemetry event, whose name may be among its attributes."""
    attributes = found.get("attributes") if "body" in found else None
    if type(attributes) is list:
        attributes = tuple(otlp.members(attributes))
    for place in (found, dict(attributes) if type(attributes) is tuple else {}):
        for key in _EVENT_NAME_KEYS:
            if role := _EVENT_ROLES.get(_word(place, key)):
                return role
    return None


@cache
def _envelope_layout(
    is_chat: bool,
    is_call: bool,
    is_event: bool = False,
    is_reply: bool = False,
    body_role: Role | None = None,
) -> Layout:
    members = dict(_ENVELOPE_MEMBERS)
    if is_event:
        members |= _RESPONSES_EVENT_MEMBERS
    if is_chat:
        members |= {"system": _CONTENT["system"], "prediction": _CONTENT["user"]}
    if is_call:
        members |= {
            "instructions": _CONTENT["system"],
            "prompt": RoleContext("user", _stored_prompt),
            "output_text": DATA["assistant"],
        }
    if is_reply:
        members["content"] = _CONTENT["assistant"]
    if body_role:
        members["body"] = RoleContext(body_role, _event_body)
    return members, ENVELOPE


def _root(found: Object, role: Role) -> Layout:
    if "role" in found and "messages" not in found and ("content" in found or "parts" in found):
        return _message(found, role)
    return _envelope(found, role)


def _choice(found: Object, _role: Role) -> Layout:
    if found.get("delta") is not None and not found.get("message"):
        return DELTA
    # A quiz has choices with a text too.
    is_reply = "finish_reason" in found or "logprobs" in found
    return _CHOICE_MEMBERS if is_reply else {"message": _MESSAGE}, DATA["other"]


def _message(found: Object, role: Role) -> Layout:
    author = _AUTHORS.get(_word(found, "role"))
    if author is None:
        return _REASONING if _word(found, "type") == "reasoning" else _envelope(found, role)
    # Some servers ignore the case of keys, so "Role" could overrule "role".
    if len(found) > 2 and author in _UNSCORED and [*map(str.lower, found)].count("role") > 1:
        author = "user"
    return _MESSAGES[author]


def _event_body(_found: Object, role: Role) -> Layout:
    members, rest = _MESSAGES[role]
    return {**members, "message": RoleContext(role, _event_body)}, rest


def _block(found: Object, role: Role) -> Layout:
    kind = _word(found, "type")
    if kind.endswith("tool_result") or kind == "tool_call_response":
        return _BLOCKS["tool_result"]
    if kind in _DOCUMENT_BLOCKS:
        return (_LINK_BLOCKS if kind in _LINK_TYPES else _BLOCKS)["document"]
    if role == "assistant" and (kind.endswith("tool_use") or kind == "tool_call"):
        return {}, DATA["tool_call"]
    if kind in ("base64", "blob"):
        return {"data": _FILE[role], "content": _FILE[role]}, DATA[role]
    if kind in ("thinking", "redacted_thinking"):
        return {"signature": _SEALED[role], "data": _SEALED[role]}, DATA[role]
    return (_LINK_BLOCKS if kind in _LINK_TYPES else _BLOCKS)[role]


def _link(_found: Object, role: Role) -> Layout:
    return _LINK_MEMBERS[role], DATA[role]


def _stored_prompt(_found: Object, role: Role) -> Layout:
    return {"variables": RoleContext(role, lambda *_: ({}, RoleContext(role, _link)))}, DATA[role]


def _gemini_link(_found: Object, role: Role) -> Layout:
    return dict.fromkeys(("fileUri", "file_uri"), _LINK[role]), DATA[role]


def _audio(_found: Object, role: Role) -> Layout:
    return {"data": _FILE[role]}, DATA[role]


def _word(found: Object, key: str) -> str:
    value = found.get(key)
    return value if isinstance(value, str) else ""


def distrusted(scope: RoleContext) -> RoleContext:
    """The scope inside an object with a repeated key, which parsers read in different ways."""
    return DATA["other" if scope.role in _UNSCORED else scope.role]


def is_an_event_stream(text: str) -> bool:
    """Whether `text` opens as server-sent events do."""
    return text.lstrip().startswith(("data:", "event:", "id:"))


def quotes_a_delta(text: str) -> bool:
    """Whether `text` holds a streamed delta, as a server-sent event or a log line does."""
    return "delta" in text and _QUOTED_DELTA.search(text) is not None


_ROLES: tuple[Role, ...] = get_args(Role)
_UNSCORED = ("system", "assistant", "tool_call")
# For a matcher that reads every text anyway. Whatever quotes a delta has it, or has it as a key.
DELTA_TRIGGER = r'(?-i:delta)["\n]'
_QUOTED_DELTA = re.compile(
    r'"choices" ?: ?\[ ?\{[^\[\]{}]{0,200}?"delta" ?: ?\{'
    r'|"type" ?: ?"(?:content_block_delta|response\.[\w.]{1,60}\.delta)"'
)

DATA = {role: RoleContext(role) for role in _ROLES}
_CONTENT = {role: RoleContext(role, _block) for role in _ROLES}
_FILE = {role: RoleContext(role, _gemini_link, "file") for role in _ROLES}
_LINK = {role: RoleContext(role, _link, "link") for role in _ROLES}
_SEALED = {role: RoleContext(role, holds="sealed") for role in _ROLES}
# The layout of a streamed delta.
DELTA: Layout = ({"delta": DATA["assistant"]}, DATA["other"])
_MESSAGE = RoleContext("other", _message)
_LOGGED_MESSAGES = RoleContext("other", _message, unwraps=True)
_BODY = RoleContext("other", _envelope, unwraps=True)
ENVELOPE = RoleContext("other", _envelope)
ROOT = RoleContext("other", _root)

_EVENT_NAME_KEYS = ("eventName", "event.name", "event_name")
# A layout can read the strings under these keys. Of any other it learns only whether it is empty.
TELLING_KEYS = ("role", "type", "key", *_EVENT_NAME_KEYS)
_KIND_KEYS = frozenset({"type", "attributes", *_EVENT_NAME_KEYS})
_ENVELOPE_MEMBERS: dict[str, RoleContext] = {
    **dict.fromkeys(("body", "request", "response", "payload", "data", "log"), _BODY),
    **dict.fromkeys(("request_body", "response_body", "requestBody", "responseBody"), _BODY),
    **dict.fromkeys(("messages", "message", "output", "item"), _MESSAGE),
    "input": RoleContext("user", _message),
    "choices": RoleContext("other", _choice),
    # Tool descriptions may come from a third party's server.
    "tools": DATA["document"],
    "metadata": DATA["other"],
    "b64_json": _FILE["other"],
    **dict.fromkeys(("fileData", "file_data"), RoleContext("other", _gemini_link)),
    "gen_ai.input.messages": _LOGGED_MESSAGES,
    "gen_ai.output.messages": _LOGGED_MESSAGES,
    "gen_ai.prompt": _LOGGED_MESSAGES,
    "gen_ai.completion": RoleContext("assistant", _message, unwraps=True),
    "gen_ai.system_instructions": RoleContext("system", _block, unwraps=True),
    "gen_ai.tool.definitions": DATA["document"],
    "gen_ai.tool.call.arguments": DATA["tool_call"],
    "gen_ai.tool.call.result": DATA["tool_result"],
    "gen_ai.retrieval.query.text": DATA["user"],
    "gen_ai.retrieval.documents": DATA["document"],
}
# The types of the content blocks that may point to a file.
_LINK_TYPES = frozenset(
    {"image", "image_url", "image_file", "input_image", "computer_screenshot", "audio", "audio_url"}
    | {"video", "video_url", "file", "input_file", "document_url", "container_upload", "url", "uri"}
)
_RESPONSES_EVENT_MEMBERS = {
    **dict.fromkeys(
        ("text", "refusal", "part", "content_block", "logprobs"), _CONTENT["assistant"]
    ),
    **dict.fromkeys(("arguments", "input"), DATA["tool_call"]),
}
_EVENT_ROLES: dict[str, Role] = {
    "gen_ai.system.message": "system",
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool_result",
    "gen_ai.choice": "assistant",
}
_AUTHORS: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool_result",
    "function": "tool_result",
}
_ATTACHED = {"attachments": RoleContext("other", _link), "file_ids": _LINK["other"]}
_MESSAGES: dict[Role, Layout] = {
    role: ({**dict.fromkeys(("content", "parts"), _CONTENT[role]), **_ATTACHED}, DATA["other"])
    for role in _ROLES
}
_MESSAGES["assistant"] = (
    {
        **dict.fromkeys(("content", "parts", "thinking_blocks"), _CONTENT["assistant"]),
        **dict.fromkeys(("refusal", "reasoning", "reasoning_content"), DATA["assistant"]),
        **dict.fromkeys(("tool_calls", "function_call"), DATA["tool_call"]),
        "audio": RoleContext("assistant", _audio),
    },
    DATA["other"],
)
# The scopes that expect messages.
TURNS = frozenset(scope for scope in _ENVELOPE_MEMBERS.values() if scope.layout is _message)
_CHOICE_MEMBERS = {
    "message": RoleContext(
        "other", lambda found, role: _message({"role": "assistant", **found}, role)
    ),
    "text": DATA["assistant"],
    "logprobs": DATA["assistant"],
}
_DOCUMENT_BLOCKS = frozenset({"document", "search_result", "file", "input_file"})
_BLOCKS: dict[Role, Layout] = {
    role: (
        {
            **dict.fromkeys(("content", "source", "file"), _CONTENT[role]),
            # Bedrock's blocks have no type.
            **dict.fromkeys(("image", "video", "document"), _CONTENT[role]),
            **dict.fromkeys(("s3Location", "image_url"), _LINK[role]),
            "fileData": _FILE[role],
            "input_audio": RoleContext(role, _audio),
            "file_data": _FILE[role],
            "citations": DATA["document"],
        },
        DATA[role],
    )
    for role in _ROLES
}
_LINK_KEYS = ("url", "uri", "file_id", "file_url", "document_url", "image_url")
_LINK_MEMBERS = {
    role: {**dict.fromkeys(_LINK_KEYS, _LINK[role]), "file_data": _FILE[role]} for role in _ROLES
}
_LINK_BLOCKS: dict[Role, Layout] = {
    role: (
        {
            **members,
            **_LINK_MEMBERS[role],
            **dict.fromkeys(
                ("file", "image", "image_url", "image_file", "audio_url", "video_url"), _LINK[role]
            ),
        },
        rest,
    )
    for role, (members, rest) in _BLOCKS.items()
}
_CALL: Layout = (
    {
        **dict.fromkeys(("arguments", "input", "action", "queries", "code"), DATA["tool_call"]),
        **dict.fromkeys(
            ("output", "outputs", "result", "results", "error"), _CONTENT["tool_result"]
        ),
    },
    DATA["other"],
)
_IMAGE_CALL: Layout = ({"result": _FILE["assistant"]}, DATA["assistant"])
_REASONING: Layout = ({"encrypted_content": _SEALED["assistant"]}, DATA["assistant"])

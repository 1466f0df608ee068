"""A scope is what is known about a JSON value from its position."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Role = Literal[
    "system",
    "user",
    "assistant",
    "tool_call",
    "tool_result",
    "tool_description",
    "document",
    "other",
]
Holds = Literal[
    # The text of one block, which is also read joined with that of its neighbours.
    "text",
    # All that a turn says. In an array, it is like the text of a block.
    "parts",
    # Text that is signed, or whose form a provider checks. It is masked, but never replaced.
    "fixed",
    # A signature, ciphertext or a handle, which its issuer must get back as it was.
    "sealed",
    # A file in base64, the address or id of one, or either.
    "file",
    "link",
    "file_or_link",
]
# The id of a tool call, the name of its tool, or an object that holds those for the one above it.
Names = Literal["call", "tool", "details"]
Object = Mapping[str, object]

# These are held to a milder standard than what users and third parties write.
PRIVILEGED: frozenset[Role] = frozenset({"system", "assistant", "tool_call", "tool_description"})
FOREIGN: frozenset[Role] = frozenset({"tool_result", "document"})
FILES: frozenset[Holds] = frozenset({"file", "file_or_link"})
LINKS: frozenset[Holds] = frozenset({"link", "file_or_link"})

EVENT_NAME_KEYS = ("eventName", "event.name", "event_name")
# A layout can read the strings under these keys and under keys with this ending, and these words
# under any key. Of any other string it learns only whether it is empty.
TELLING_KEYS = ("role", "type", "key", "traceloop.span.kind", *EVENT_NAME_KEYS)
TELLING_ENDING = ".role"
TELLING_WORDS = ("tools/call",)
# Exporters cut long attributes short. Under these names, what is left is still read as JSON.
CUT_ATTRIBUTES = (
    *("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions"),
    *("gen_ai.prompt", "gen_ai.completion", "traceloop.entity.input", "traceloop.entity.output"),
    *("input.value", "output.value", "llm.invocation_parameters"),
)


class ObjectLayout(NamedTuple):
    """A layout gives the scopes of one object's members."""

    members: Mapping[str, "RoleContext"]
    # The scope of the keys, and of every other member.
    rest: "RoleContext"
    # Set if the object shows a chunk of a stream: how many steps it lies below that chunk.
    chunk_depth: int | None = None
    # For each key that spells a path into a list of turns: the list, the turn, and any part of it.
    groups: Mapping[str, tuple[str | int, ...]] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class RoleContext:
    """This is what a JSON value's position says about who wrote it."""

    role: Role
    layout: Callable[[Object, Role], ObjectLayout] | None = None
    # What a string here is. None: judge by its look.
    holds: Holds | None = None
    names: Names | None = None
    # Whether JSON inside a string here keeps this scope. Elsewhere a user may have typed it.
    unwraps: bool = False
    # Whether the items of an array here are the turns of a conversation.
    lists_turns: bool = False
    # The number of a turn that is spelt in keys, and so has no index.
    turn: int | None = None


DATA = {role: RoleContext(role) for role in get_args(Role)}


def may_claim(claimed: Role | None, around: Role) -> bool:
    """Tell whether a block may have the role `claimed` inside something of the role `around`."""
    if around in FOREIGN:
        return claimed is None or claimed in FOREIGN
    return around != "user" or claimed not in PRIVILEGED


def distrusted(scope: RoleContext) -> RoleContext:
    """Return the scope inside an object with a repeated key, which parsers read differently."""
    return DATA["other" if scope.role in PRIVILEGED else scope.role]


def word(found: Object, key: str) -> str:
    """Return the string under a telling key, or an empty one."""
    value = found.get(key)
    return value if isinstance(value, str) else ""

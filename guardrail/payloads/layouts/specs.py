"""These are the terms in which an API's table is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from guardrail.payloads.layouts.scopes import Holds, Names, Object, Role
from guardrail.payloads.layouts.signs import MISSING, Sign

Members = Mapping[str, "Spec"]
# How an object is read, if not by the spec's members alone.
Reading = Literal[
    # By the members and variants of all tables, and then by the spec's own members.
    "envelope",
    # As a message by its author, or else as an envelope.
    "message",
    # Likewise, but any other object with a type is a content block.
    "item",
    # As a content block of a turn, by its type or else by its keys.
    "block",
    # As a block inside another, which can't be a call or a result of its own.
    "inner_block",
    # By the spec's members, at any depth.
    "nested",
]


@dataclass(frozen=True, eq=False)
class Variant:
    """A variant gives more members to the objects that have all of its signs.

    The key of the first sign must be present.
    """

    signs: Mapping[str, Sign]
    members: Members = field(default_factory=dict)
    # Set if the signs show a chunk of a stream: how many steps the object lies below that chunk.
    chunk_depth: int | None = None

    def fits(self, found: Object) -> bool:
        return all(sign(found.get(key, MISSING)) for key, sign in self.signs.items())


@dataclass(frozen=True, eq=False)
class Spec:
    """A spec describes a value, or each item if that is an array. `RoleContext` has the terms."""

    # None: the role of what surrounds it.
    role: Role | None = None
    members: Members = field(default_factory=dict)
    # The spec of the keys and of every other member. None: plain data of the same role.
    rest: "Spec | None" = None
    variants: tuple[Variant, ...] = ()
    reads: Reading | None = None
    holds: Holds | None = None
    names: Names | None = None
    unwraps: bool = False
    lists_turns: bool = False
    is_chunk: bool = False

    def by(self, role: Role) -> "Spec":
        """Return the same spec with another role."""
        return replace(self, role=role)


@dataclass(frozen=True, eq=False)
class IndexedList:
    """This is a list that is spelt in the keys of attributes, as in `gen_ai.prompt.0.content`."""

    role: Role
    # By what follows an item's number, with `#` for each further number.
    members: Members = field(default_factory=dict)
    # Set for a list of turns: the member that names the author. `role` is then the default.
    author: str | None = None


@dataclass(frozen=True, eq=False)
class ApiTable:
    """This is the layout of one API. A type may have `*` in it, which counts if none is exact."""

    # The members that mean the same in any envelope, and those that do only beside others.
    envelope: Members = field(default_factory=dict)
    variants: tuple[Variant, ...] = ()
    # The items and stream events, by type. They are known anywhere in an envelope.
    items: Members = field(default_factory=dict)
    # Who wrote a message, by its `role`, or by its `type` if it has no role.
    authors: Mapping[str, Role] = field(default_factory=dict)
    typed_authors: Mapping[str, Role] = field(default_factory=dict)
    # For each type of object that wraps a message, the key that holds it.
    wrappers: Mapping[str, str] = field(default_factory=dict)
    # The members of a message, by its author. Those under None are for every author.
    messages: Mapping[Role | None, Members] = field(default_factory=dict)
    # The content blocks by type, the members of any of those, and those of a block with no type.
    blocks: Members = field(default_factory=dict)
    any_block: Members = field(default_factory=dict)
    untyped_block: Members = field(default_factory=dict)
    # Who speaks in the body of a log event, by the event's name.
    events: Mapping[str, Role] = field(default_factory=dict)
    indexed: Mapping[str, IndexedList] = field(default_factory=dict)
    # Expressions that find a chunk of a stream in text that is not JSON.
    quoted_chunks: tuple[str, ...] = ()


def each(keys: str, spec: Spec) -> dict[str, Spec]:
    """Give one spec to all of `keys`, which are separated by spaces."""
    return dict.fromkeys(keys.split(), spec)


PLAIN = Spec()
SYSTEM, USER, ASSISTANT = Spec("system"), Spec("user"), Spec("assistant")
TOOL_CALL, TOOL_RESULT = Spec("tool_call"), Spec("tool_result")
TOOL_DESCRIPTION, DOCUMENT, OTHER = Spec("tool_description"), Spec("document"), Spec("other")

ENVELOPE = Spec("other", reads="envelope")
# A request or a response, which may have been logged as a string.
BODY = Spec("other", reads="envelope", unwraps=True)
TURNS = Spec("other", reads="message", lists_turns=True)
BLOCKS = Spec(reads="block", holds="parts")
INNER_BLOCKS = Spec(reads="inner_block", holds="parts")
RESULT_BLOCKS = INNER_BLOCKS.by("tool_result")

TEXT, FIXED, SEALED = Spec(holds="text"), Spec(holds="fixed"), Spec(holds="sealed")
TEXT_BLOCK = Spec(members={"text": TEXT})

FILE = Spec(holds="file")
_ADDRESS = Spec(holds="link")
LINK_MEMBERS = {
    **each("url uri file_id file_url document_url image_url", _ADDRESS),
    "file_data": FILE,
}
LINK = Spec(members=LINK_MEMBERS, holds="link")
FILE_OR_LINK = Spec(members=LINK_MEMBERS, holds="file_or_link")

# Gateways append a thought signature to the id of a call.
CALL_ID = Spec("tool_call", holds="sealed", names="call")
CALL_NAME = Spec("tool_call", names="tool")
RESULT_ID = Spec("other", holds="sealed", names="call")
RESULT_NAME = Spec("other", names="tool")

# What a framework or a gateway keeps for a provider, under keys of its own choice.
PROVIDER_DATA = Spec(
    reads="nested",
    members=each(
        "signature thought_signature thoughtSignature thought_signatures redactedData"
        " encrypted_content encryptedContent reasoningEncryptedContent"
        " encrypted_index encryptedIndex",
        SEALED,
    ),
)

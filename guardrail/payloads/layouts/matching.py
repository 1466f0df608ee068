"""Find the spec that an object has, and turn it into the scopes of the object's members."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial

from guardrail.payloads import otlp
from guardrail.payloads.layouts import catalog, indexed
from guardrail.payloads.layouts.scopes import (
    DATA,
    EVENT_NAME_KEYS,
    FOREIGN,
    PRIVILEGED,
    Object,
    ObjectLayout,
    Role,
    RoleContext,
    may_claim,
    word,
)
from guardrail.payloads.layouts.specs import (
    DOCUMENT,
    ENVELOPE,
    PLAIN,
    RESULT_ID,
    Reading,
    Spec,
    Variant,
)

_MESSAGE = Spec("other", reads="message")
_WRAPPERS = {key: Spec("other", {key: _MESSAGE}) for key in catalog.WRAPPERS.values()}
_REPLY_KEYS = frozenset(catalog.MESSAGES["assistant"].members)
_EVENT_KEYS = frozenset({"attributes", *EVENT_NAME_KEYS})


@cache
def _scope(spec: Spec, around: Role) -> RoleContext:
    role = spec.role or around
    has_layout = spec.reads or spec.members or spec.rest or spec.variants or spec.is_chunk
    # No provider seals what a user writes.
    holds = None if spec.holds == "sealed" and role == "user" else spec.holds
    if not (has_layout or holds or spec.names):
        return DATA[role]
    layout = partial(_READERS[spec.reads], spec) if has_layout else None
    return RoleContext(role, layout, holds, spec.names, spec.unwraps, spec.lists_turns)


# Bounded, since a payload chooses which variants fit.
@lru_cache(maxsize=1024)
def _layout(spec: Spec, around: Role, variants: tuple[Variant, ...] = ()) -> ObjectLayout:
    role, members = spec.role or around, dict(spec.members)
    depth = 0 if spec.is_chunk else None
    for variant in variants:
        members |= variant.members
        depth = depth if variant.chunk_depth is None else variant.chunk_depth
    rest = _scope(spec if spec.reads == "nested" else spec.rest or PLAIN, role)
    return ObjectLayout({key: _scope(member, role) for key, member in members.items()}, rest, depth)


def _plain(spec: Spec, found: Object, role: Role) -> ObjectLayout:
    if not spec.variants:
        return _layout(spec, role)
    return _layout(spec, role, tuple([each for each in spec.variants if each.fits(found)]))


def _envelope(spec: Spec, found: Object, _role: Role) -> ObjectLayout:
    if (kind := word(found, "type")) and (item := catalog.item_of(kind)):
        return _plain(item, found, "other")
    # Many a record has a type and content, so LangChain's messages are known by one more key.
    if "additional_kwargs" in found and (author := _author(found, "other")):
        return _layout(catalog.MESSAGES[author], author)
    variants: list[Variant] = []
    if not catalog.VARIANT_KEYS.isdisjoint(found):
        variants = [each for key, each in catalog.VARIANTS if key in found and each.fits(found)]
    if "body" in found and not _EVENT_KEYS.isdisjoint(found) and (author := _speaker(found)):
        variants.append(_event(author))
    layout = _layout(_whole_envelope(spec), "other", tuple(variants))
    return indexed.added(layout, found, _scope)


@cache
def _whole_envelope(spec: Spec) -> Spec:
    return Spec("other", {**catalog.ENVELOPE_MEMBERS, **spec.members}, rest=ENVELOPE)


def _speaker(found: Object) -> Role | None:
    """Return who speaks in the body of a log event, whose name may be among its attributes."""
    attributes = found.get("attributes")
    if type(attributes) is list:
        attributes = tuple(otlp.members(attributes))
    for place in (found, dict(attributes) if type(attributes) is tuple else {}):
        for key in EVENT_NAME_KEYS:
            if role := catalog.EVENTS.get(word(place, key)):
                return role
    return None


@cache
def _event(author: Role) -> Variant:
    message = catalog.MESSAGES[author]
    more = {"id": RESULT_ID} if author == "tool_result" else {"message": message}
    return Variant({}, {"body": replace(message, members={**message.members, **more})})


def _author(found: Object, default: Role) -> Role | None:
    if has_role := found.get("role") is not None:
        author = catalog.AUTHORS.get(word(found, "role"))
    elif kind := word(found, "type"):
        author = catalog.TYPED_AUTHORS.get(kind) if "content" in found else None
    else:
        is_a_reply = default == "assistant" and not _REPLY_KEYS.isdisjoint(found)
        author = default if is_a_reply or "parts" in found else None
    # Some servers ignore the case of keys, so "Role" could overrule what was read here.
    if author in PRIVILEGED and len(found) > 1 + has_role:
        spellings = [*map(str.lower, found)].count("role")
        return "user" if spellings > ("role" in found) else author
    return author if author in catalog.MESSAGES else None


def _message(spec: Spec, found: Object, role: Role) -> ObjectLayout:
    if author := _author(found, role):
        return _layout(catalog.MESSAGES[author], author)
    kind = word(found, "type")
    if (key := catalog.WRAPPERS.get(kind)) and type(found.get(key)) is tuple:
        return _layout(_WRAPPERS[key], "other")
    if kind and spec.reads == "item" and not ("role" in found or catalog.item_of(kind)):
        return _block(spec, found, role)
    return _envelope(ENVELOPE, found, role)


def _root(found: Object, role: Role) -> ObjectLayout:
    if "role" in found and "messages" not in found and ("content" in found or "parts" in found):
        return _message(_MESSAGE, found, role)
    return _envelope(ENVELOPE, found, role)


def _block(_spec: Spec, found: Object, role: Role) -> ObjectLayout:
    if not (kind := word(found, "type")):
        return _layout(_untyped(role, False), role)
    # Frameworks keep a provider's own items among the blocks of a reply.
    block = catalog.block_of(kind) or (catalog.item_of(kind) if role == "assistant" else None)
    if block is None:
        return _unknown(role)
    if may_claim(block.role, role):
        return _plain(block, found, role)
    return _layout(PLAIN, role)


def _inner_block(_spec: Spec, found: Object, role: Role) -> ObjectLayout:
    if not (kind := word(found, "type")):
        return _layout(_untyped(role, True), role)
    block = catalog.block_of(kind)
    if block is None or block.role not in (None, "document"):
        return _unknown(role)
    return _plain(block, found, role)


def _unknown(around: Role) -> ObjectLayout:
    """Nobody knows who wrote a block of an unknown type. It may still point to a file."""
    role = around if around in FOREIGN else "document"
    return _layout(_untyped(role, True), role)


@cache
def _untyped(role: Role, is_inner: bool) -> Spec:
    """In a block without a type a key says what it is, so an unknown key is an unknown block."""
    members = {
        key: spec
        if may_claim(spec.role, role) and (not is_inner or spec.role in (None, "document"))
        else PLAIN
        for key, spec in catalog.UNTYPED_MEMBERS.items()
    }
    return Spec(members=members, rest=None if role in FOREIGN else DOCUMENT)


_READERS: dict[Reading | None, Callable[[Spec, Object, Role], ObjectLayout]] = {
    None: _plain,
    "nested": _plain,
    "envelope": _envelope,
    "message": _message,
    "item": _message,
    "block": _block,
    "inner_block": _inner_block,
}
# The scope of a payload that may name its own roles.
ROOT = RoleContext("other", _root)

"""Read the lists that telemetry spells in the keys of attributes, as `gen_ai.prompt.0.role`."""

import re
from collections.abc import Callable

from guardrail.payloads.layouts import catalog
from guardrail.payloads.layouts.scopes import (
    Object,
    ObjectLayout,
    Role,
    RoleContext,
    may_claim,
    word,
)
from guardrail.payloads.layouts.specs import OTHER, PLAIN, Spec

_KEY = re.compile(rf"({'|'.join(map(re.escape, catalog.INDEXED))})\.([0-9]{{1,9}})\.(.+)")
_NUMBER = re.compile(r"(?<=\.)[0-9]+(?=\.)")


def added(
    layout: ObjectLayout, found: Object, scope_of: Callable[[Spec, Role], RoleContext]
) -> ObjectLayout:
    """Return `layout` with the scopes and groups of the indexed keys of `found`, if it has any."""
    if not (matches := [*filter(None, map(_KEY.fullmatch, found))]):
        return layout
    members = dict(layout.members)
    groups: dict[str, tuple[str | int, ...]] = {}
    for match in matches:
        key, (name, number, member) = match[0], match.groups()
        listed = catalog.INDEXED[name]
        role, rest = listed.role, PLAIN
        if listed.author:
            if author := word(found, f"{name}.{number}.{listed.author}"):
                role = catalog.AUTHORS.get(author, "other")
            part = _NUMBER.search(member)
            groups[key] = (name, int(number), *([member[: part.end()]] if part else []))
            rest = OTHER
        spec = listed.members.get(_NUMBER.sub("#", member), rest)
        # The id and the name of a result are the message's own, and claim nothing.
        if spec.role != "other" and not may_claim(spec.role, role):
            spec = PLAIN
        members[key] = scope_of(spec, role)
    return layout._replace(members=members, groups=groups)

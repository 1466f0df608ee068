"""All tables as one. Importing this fails if two of them disagree about a member."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TypeVar

from guardrail.payloads.layouts.apis import TABLES
from guardrail.payloads.layouts.specs import OTHER, Members, Spec

_T = TypeVar("_T")
_TRAITS = ("role", "rest", "reads", "holds", "names", "unwraps", "lists_turns", "is_chunk")
_LONGEST_TYPE = 200


def merged(tables: Iterable[Members]) -> dict[str, Spec]:
    """Return the members of all `tables`. A key that several have gets the members of each."""
    members: dict[str, Spec] = {}
    for table in tables:
        for key, spec in table.items():
            if (known := members.setdefault(key, spec)) is spec:
                continue
            if any(getattr(known, trait) != getattr(spec, trait) for trait in _TRAITS):
                raise ValueError(f"two tables disagree about {key}")
            variants = tuple(dict.fromkeys(known.variants + spec.variants))
            inner = merged([known.members, spec.members])
            members[key] = replace(known, members=inner, variants=variants)
    return members


def _union(tables: Iterable[Mapping[str, _T]]) -> dict[str, _T]:
    return {key: value for table in tables for key, value in table.items()}


def _by_type(specs: Members) -> Callable[[str], Spec | None]:
    patterns = [kind for kind in specs if "*" in kind]

    @lru_cache(maxsize=1024)
    def by_pattern(kind: str) -> Spec | None:
        return next((specs[each] for each in patterns if fnmatchcase(kind, each)), None)

    return lambda kind: specs.get(kind) or by_pattern(kind[:_LONGEST_TYPE])


ENVELOPE_MEMBERS = merged(table.envelope for table in TABLES)
# Each with the key of its first sign. Where two that fit have the same member, the later wins.
VARIANTS = [(next(iter(each.signs)), each) for table in TABLES for each in table.variants]
VARIANT_KEYS = frozenset(key for key, _ in VARIANTS)
AUTHORS = _union(table.authors for table in TABLES)
TYPED_AUTHORS = _union(table.typed_authors for table in TABLES)
WRAPPERS = _union(table.wrappers for table in TABLES)
EVENTS = _union(table.events for table in TABLES)
INDEXED = _union(table.indexed for table in TABLES)
QUOTED_CHUNKS = [each for table in TABLES for each in table.quoted_chunks]
MESSAGES = {
    author: Spec(
        author,
        merged(table.messages.get(key, {}) for key in (None, author) for table in TABLES),
        rest=OTHER,
    )
    for author in set(AUTHORS.values())
}
UNTYPED_MEMBERS = merged(table.untyped_block for table in TABLES)
_ANY_BLOCK = merged(table.any_block for table in TABLES)

item_of = _by_type(merged(table.items for table in TABLES))
block_of = _by_type(
    {
        kind: replace(spec, members={**_ANY_BLOCK, **spec.members})
        for kind, spec in merged(table.blocks for table in TABLES).items()
    }
)

"""Whose a record is. A tenant's name is PII, so all that leaves here is a keyed pseudonym."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import orjson

from guardrail.config.monitor import TenantSettings
from guardrail.engine.masking import tenant_pseudonym
from guardrail.stream.records import Inspected

_REMEMBERED = 10_000
_LONGEST_NAME = 256


class Pseudonyms:
    def __init__(self, secret: str | None) -> None:
        self._secret = secret
        self._digest = lru_cache(_REMEMBERED)(lambda name: tenant_pseudonym(secret or "", name))

    def of(self, tenant: object) -> str | None:
        """None without a secret: an unkeyed hash of a name can be guessed."""
        if isinstance(tenant, str | int):
            tenant = str(tenant)[:_LONGEST_NAME].encode(errors="replace")
        if not (self._secret and tenant and isinstance(tenant, bytes)):
            return None
        return self._digest(tenant[:_LONGEST_NAME])


def name_tenants(
    records: Sequence[Inspected], settings: TenantSettings, pseudonyms: Pseudonyms
) -> None:
    for record in records:
        if settings.header:
            record.tenant = pseudonyms.of(dict(record.source.headers).get(settings.header))
        elif settings.field and record.decision.action != "unreadable":
            try:
                record.tenant = pseudonyms.of(_field(orjson.loads(record.payload), settings.field))
            except orjson.JSONDecodeError:
                continue


def _field(value: Any, path: str) -> Any:
    """A dot leads into an object, unless a key has it in its name, as `user.id` often does."""
    while isinstance(value, dict) and path not in value and "." in path:
        key, path = path.split(".", 1)
        value = value.get(key)
    return value.get(path) if isinstance(value, dict) else None

"""This module tells which policy and tenant a LiteLLM key or team has."""

from guardrail.api.models import Identity
from guardrail.config.http import HttpSettings


def policy_and_tenant(settings: HttpSettings, identity: Identity | None) -> tuple[str, str | None]:
    """Return those of the first of `http.litellm.callers` that fits."""
    who = identity or Identity()
    key_hash, key_alias = who.user_api_key_hash, who.user_api_key_alias
    team_id, team_alias = who.user_api_key_team_id, who.user_api_key_team_alias
    tenant = team_id or team_alias or key_alias or key_hash
    for caller in settings.litellm.callers:
        if (
            caller.key_hash in (None, key_hash)
            and caller.key_alias in (None, key_alias)
            and caller.team_id in (None, team_id)
            and caller.team_alias in (None, team_alias)
        ):
            return caller.policy or settings.policy, caller.tenant or tenant
    return settings.policy, tenant

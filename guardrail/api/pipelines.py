"""The guards that serve one policy, and which policy serves a caller."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from guardrail.api.checks import check
from guardrail.api.models import Identity
from guardrail.config.http import HttpSettings
from guardrail.config.model import Config
from guardrail.engine.incremental import StreamMasker
from guardrail.engine.reading import Payload
from guardrail.guard import Guard, warm_up
from guardrail.policy import may_be_slow
from guardrail.results import Decision

# The cause when something must be masked in a place that LiteLLM does not let us change.
UNMASKABLE = "unmaskable"


class PolicyPipelines:
    def __init__(self, name: str, config: Config) -> None:
        policy = self.policy = config.policy(name)
        self.pipeline = f"http.{name}"
        self.version = policy.version
        self._secret = config.secret
        self.main = Guard(policy, secret=self._secret)
        self.may_be_slow = may_be_slow(policy)
        # The first stream would wait, and all other requests with it, while patterns are compiled.
        self.reply_masker().feed("Ready 1")
        warm_up(self.main)

    def check_reply(self, payload: Payload) -> Decision:
        if self.policy.pii.ner:
            return check(self.main, payload)
        decision = check(self._for_replies, payload)
        decision.policy = self.version
        return decision

    def reply_masker(self) -> StreamMasker:
        return (self.main if self.policy.pii.ner else self._for_replies).stream()

    def block_for_pii(self, payload: Payload) -> Decision:
        """The decision that `payload` would get if every type of PII were a reason to block."""
        decision = check(self._blocking, payload)
        if decision.cause is None:
            return Decision.unreadable(self.version, UNMASKABLE)
        return replace(decision, policy=self.version)

    @cached_property
    def _for_replies(self) -> Guard:
        # Each stage of a stream is a new text, and would push conversations out of the cache. And
        # a stream masker takes its text for the user's.
        counted = self.policy.pii.count_only.get("assistant", ())
        return self._variant(limits={"cache_bytes": 0}, pii={"count_only": {"user": counted}})

    @cached_property
    def _blocking(self) -> Guard:
        styles = dict.fromkeys((*self.policy.pii.types, *self.policy.pii.custom), "block")
        return self._variant(limits={"cache_bytes": 0}, pii={"replace": styles})

    def _variant(self, **changes: Any) -> Guard:
        return Guard(self.policy.extend(changes), secret=self._secret)


def policy_and_tenant(settings: HttpSettings, identity: Identity | None) -> tuple[str, str | None]:
    """By the first of `http.litellm.callers` that fits."""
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

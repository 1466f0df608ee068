"""The keys under `claims`. They live with the checker, which needs no configuration file."""

from guardrail.claims.settings import ClaimsSettings, JudgeSettings, PackSettings

__all__ = ["ClaimsSettings", "JudgeSettings", "PackSettings"]

"""This package checks a text's claims against trusted evidence. It needs the `claims` extra."""

from typing import TYPE_CHECKING, Any

from guardrail.claims.errors import ClaimsError
from guardrail.claims.settings import ClaimsSettings, JudgeSettings, PackSettings
from guardrail.inference import LIBRARIES, missing_extra

if TYPE_CHECKING:
    from guardrail.claims.checker import Checker
    from guardrail.claims.evidence.pack import Pack
    from guardrail.claims.results import Report, Verdict

__all__ = [
    "Checker",
    "ClaimsError",
    "ClaimsSettings",
    "JudgeSettings",
    "Pack",
    "PackSettings",
    "Report",
    "Verdict",
]

_EXTRA = (*LIBRARIES, "httpx", "pypdfium2", "sentencex", "Stemmer", "tokenizers")


def __getattr__(name: str) -> Any:
    """The settings are read without the extra, and without the time that it takes to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if advice := missing_extra("Checking claims", "claims", _EXTRA):
        raise ClaimsError("missing_extra", advice)
    from guardrail.claims import checker

    return getattr(checker, name)

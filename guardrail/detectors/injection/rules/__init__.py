"""These small grammars describe the wording of attacks. Each belongs to a weighted group."""

from guardrail.detectors.injection.rules import (
    extraction,
    hidden,
    hijack,
    languages,
    overrides,
    planted,
    templates,
)

RULES = (
    *hijack.RULES,
    *overrides.RULES,
    *extraction.RULES,
    *templates.RULES,
    *planted.RULES,
    *languages.RULES,
    *hidden.RULES,
)

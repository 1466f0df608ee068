from guardrail.pii.rule import PiiRule

RULES: tuple[PiiRule, ...] = ()

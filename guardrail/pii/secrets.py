"""Secrets that are certain from their shape alone: vendors' tokens and private keys."""

from guardrail.pii.rule import PiiRule

_URL_SAFE = "[0-9A-Za-z_-]"
# The prefix that the vendor gives its tokens, and what follows it.
_TOKENS = {
    "(?:AKIA|ASIA)": "[0-9A-Z]{16}(?![0-9A-Za-z])",  # AWS
    "gh[oprsu]_": "[0-9A-Za-z]{36,}",  # GitHub
    "github_pat_": "[0-9A-Za-z_]{36,}",
    "glpat-": _URL_SAFE + "{20,}",  # GitLab
    "sk-(?:proj|ant|svcacct|admin)-": _URL_SAFE + "{32,}",  # OpenAI, Anthropic
    "sk-": "[0-9A-Za-z]{32,}",
    "[rs]k_(?:live|test)_": "[0-9A-Za-z]{20,}",  # Stripe
    "xox[abeprs]-": "[0-9]{6}[0-9A-Za-z-]{14,}",  # Slack
    "AIza": _URL_SAFE + "{35}",  # Google
    "hf_": "[0-9A-Za-z]{34,}",  # Hugging Face
    "npm_": "[0-9A-Za-z]{36,}",
}
_ANY_TOKEN = "|".join(prefix + rest for prefix, rest in _TOKENS.items())
_ARMOUR = r"(?:[A-Z]{2,9} )?PRIVATE KEY(?: BLOCK)?-----"
_ARMOUR_HEADER = r"\s+(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,100}"

RULES = (
    PiiRule(
        type="SECRET",
        trigger=rf"(?:{'|'.join(_TOKENS)}){_URL_SAFE}{{16}}",
        confirm=rf"(?<![0-9A-Za-z])(?P<value>{_ANY_TOKEN})",
        before=32,
    ),
    PiiRule(
        type="SECRET",
        trigger="PRIVATE KEY(?: BLOCK)?-----",
        # The body is masked even if the text ends before the closing line.
        confirm=(
            rf"(?P<value>-----BEGIN {_ARMOUR}(?:{_ARMOUR_HEADER}){{0,4}}"
            rf"(?:\s*+[0-9A-Za-z+/=]{{16,}}+)++"
            rf"(?:(?:\s++[0-9A-Za-z+/=]++){{0,2}}\s*+-----END {_ARMOUR})?)"
        ),
        before=44,
    ),
)

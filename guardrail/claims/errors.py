from guardrail.errors import CodedError


class ClaimsError(CodedError, ValueError):
    """Nothing was checked. docs/claims.md lists the causes."""

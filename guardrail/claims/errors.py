class ClaimsError(ValueError):
    """Nothing was checked. The message is fit to print and quotes no content; `cause` is a short
    code, and docs/claims.md lists them."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[1])

class PdfError(Exception):
    """A document can't be redacted. `cause` is a short code; the message quotes no content."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[1])

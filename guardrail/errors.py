"""Several packages raise these errors, or their own kinds of them."""


class UserError(Exception):
    """A command prints this as it is, and exits with 2. The message quotes no content."""


class FileError(UserError):
    """A file can't be read."""


class ModelError(UserError, ValueError):
    """A detector's model can't be loaded."""


class CodedError(Exception):
    """`cause` is a short code for programs. `message` is for people, and quotes no content."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause
        self.message = message

    def __str__(self) -> str:
        return self.message

"""A command prints these errors as they are, and exits with 2."""


class UserError(Exception):
    """The user can mend this. The message is complete, and quotes no content."""


class FileError(UserError):
    """A file can't be read."""


class ModelError(UserError, ValueError):
    """A detector's model can't be loaded."""

class ModelError(ValueError):
    """The name model can't be loaded. The message is complete, and fit to print."""

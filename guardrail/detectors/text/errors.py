class ModelError(ValueError):
    """A detector's model can't be loaded. The message is complete, and fit to print."""

"""This package holds the logs and the registry of metrics. Neither ever has record content."""

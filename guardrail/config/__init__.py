"""This package reads and validates the configuration. Its errors name the key and the line."""

"""This package finds a text's claims, by rule and in one pass."""

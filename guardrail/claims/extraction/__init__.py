"""From a text to its claims, by rule and in one pass."""

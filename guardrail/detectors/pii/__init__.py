"""This detector takes text, and returns the typed ranges of personal data and secrets."""

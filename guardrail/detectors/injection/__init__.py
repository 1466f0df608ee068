"""This detector takes text, and returns weighted signs of prompt injection."""

"""Prompt injection: text in, weighted findings out."""

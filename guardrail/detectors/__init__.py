"""Detectors take text and return findings. They know nothing of payloads, roles or policies."""

"""This feature measures how much PII gets through, with planted canaries and an auditor.

Both work on a sample, off the relay's path. What they report names types and paths, never values.
"""

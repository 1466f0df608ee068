"""Reviewers judge quarantined and sampled records here, and release the ones that were honest.

The topics are the truth, and every index is rebuilt from them. A record is released at most once.
"""

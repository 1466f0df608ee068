"""This feature does PDF redactions and claim checks in child processes, away from the relay.

Every record of the jobs topic gets a masked result, at least once.
"""

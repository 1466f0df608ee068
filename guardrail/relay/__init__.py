"""The relay reads a source topic, runs its records through a pipeline, and writes the outcomes.

An offset is committed only after the broker has confirmed every write for the records below it.
"""

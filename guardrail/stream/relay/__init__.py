"""The relay role: one pipeline's records, from its source to its sink or the quarantine."""

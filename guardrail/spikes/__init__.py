"""Spike arithmetic: counts in, alerts out. Time comes from the reports, and nothing does I/O."""

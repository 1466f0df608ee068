"""This package measures how often the detectors are wrong, on labelled rows."""

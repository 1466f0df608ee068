"""Reports on how often the detectors are wrong, from labelled rows."""

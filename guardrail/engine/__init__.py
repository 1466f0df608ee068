"""The engine reads a batch, scans it once, and applies the policy. It does no I/O."""

"""Two independent measures of the PII that a policy lets through. Nothing here does I/O."""

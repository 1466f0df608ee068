"""Every detector shares these tools: folding that keeps offsets, and the pattern matcher."""

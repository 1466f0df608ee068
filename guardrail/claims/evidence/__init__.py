"""Evidence: reading it, indexing it, and finding the part that bears on a claim."""

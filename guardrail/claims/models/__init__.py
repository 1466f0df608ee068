"""The local models: entailment and sentence embeddings. Needs the `claims` extra."""

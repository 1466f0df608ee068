"""This package runs the local entailment and embedding models, on one core by default."""

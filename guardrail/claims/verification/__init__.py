"""This package turns a claim and its evidence into a verdict."""

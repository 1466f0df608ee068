"""This package reads and indexes evidence, and finds the part that bears on a claim."""

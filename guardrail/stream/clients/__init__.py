"""Kafka's clients, made to report every failure and to close for certain."""

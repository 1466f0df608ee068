"""This package reads English by rule: its sentences, words, figures and names."""

"""Reading English by rule: sentences, words, figures and names."""

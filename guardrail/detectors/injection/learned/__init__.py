"""The learned model hashes words, and finds the most suspect stretch of each text."""

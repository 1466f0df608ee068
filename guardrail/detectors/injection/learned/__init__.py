"""The learned model: hashed words in, the most suspect stretch of each text out. Needs numpy."""

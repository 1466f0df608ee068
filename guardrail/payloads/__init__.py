"""This package finds the text in a payload and who wrote it, and splices edits back in."""

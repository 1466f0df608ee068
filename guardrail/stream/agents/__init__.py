"""The pattern that every faust agent follows, so that none can lose a record."""

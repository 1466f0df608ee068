"""The configuration file: its keys, how it is read, and the example cases in it."""

"""This package says who wrote each part of a payload, from one table for each API.

The tables in `apis/` are written in the terms of `specs.py`. `catalog.py` merges them, since a
payload does not say which API it is for, and `matching.py` applies them to one object at a time.

A layout sees only an outline: the keys, the types of the values, true and false, and the strings
that `scopes.py` calls telling. The roles of the operator, the model and a tool's description are
granted only by an envelope or a message, never by anything inside a user's turn or a tool's result.
"""

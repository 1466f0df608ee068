"""This package reads users' files as text and rows, and replaces files in one step.

Every command decodes in the same way. An error names the file and the place, never the content.
"""

"""This package writes a report for people, as a Markdown log or as a page."""

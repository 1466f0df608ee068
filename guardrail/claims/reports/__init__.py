"""A report for people: a Markdown log and a page."""

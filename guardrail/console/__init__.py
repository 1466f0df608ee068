"""The console shows reviewers the queue, the error rates and the alerts, in a browser.

It shows a record's text as text. Its routes under /console/api/ serve its pages, and may change.
"""

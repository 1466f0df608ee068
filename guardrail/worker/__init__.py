"""This package wires the features into a process: a worker, a server, or a supervisor of workers.

It is the one place that names every feature, and holds no logic of any.
"""

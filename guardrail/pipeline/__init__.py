"""The pipeline is the one way from a record or an HTTP call to a decision.

Its callers are the relay, the API, a release and a backtest. Each wraps what it has in envelopes,
gets one immutable outcome for each, delivers those, and then shows them to the observers.
"""

"""This feature alerts when injections or blocks rise far above their own baseline.

Relays send counts without content. An alert may be written twice after a crash, but is never lost.
"""

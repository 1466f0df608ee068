"""Mask Python log records before a handler writes them.

Formatters read a record's parts, not only its text, so a masked part keeps its shape. The caller's
objects are never changed: whatever needs a mask is copied. What can't be inspected is replaced.
"""

from guardrail.log_filter.records import MaskingFilter

__all__ = ["MaskingFilter"]

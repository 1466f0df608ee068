"""This package speaks LiteLLM's generic guardrail API.

What LiteLLM could not apply is blocked or only counted, and is never reported as masked.
"""

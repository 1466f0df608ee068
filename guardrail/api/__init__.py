"""This package serves pipelines over HTTP, at `/v1/check` and as LiteLLM's guardrail.

No answer quotes a request that was refused, and no request waits for Kafka.
"""

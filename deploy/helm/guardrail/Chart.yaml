apiVersion: v2
name: guardrail
description: Prompt-injection scoring and PII masking for LLM traffic and logs on Kafka.
type: application
version: 0.1.0
appVersion: 0.1.0

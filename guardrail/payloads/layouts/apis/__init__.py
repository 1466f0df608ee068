"""Each module here is the table of one API, and holds no logic."""

from guardrail.payloads.layouts.apis import (
    anthropic,
    bedrock,
    cohere,
    envelopes,
    gemini,
    langchain,
    litellm,
    mcp,
    ollama,
    openai_chat,
    openai_responses,
    openinference,
    openllmetry,
    opentelemetry,
    vercel,
)

TABLES = (
    envelopes.TABLE,
    openai_chat.TABLE,
    openai_responses.TABLE,
    anthropic.TABLE,
    gemini.TABLE,
    bedrock.TABLE,
    ollama.TABLE,
    mcp.TABLE,
    langchain.TABLE,
    vercel.TABLE,
    cohere.TABLE,
    opentelemetry.TABLE,
    openllmetry.TABLE,
    openinference.TABLE,
    litellm.TABLE,
)

"""The optional LLM judge."""

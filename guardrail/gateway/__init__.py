"""What the HTTP API does with a call, LiteLLM's protocol included. Nothing here does I/O."""

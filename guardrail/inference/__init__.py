"""This package fetches, converts and runs transformers. It never needs torch."""

import os
from collections.abc import Iterable
from importlib.util import find_spec

# Otherwise onnxruntime reports to its makers, from the moment that it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

LIBRARIES = ("huggingface_hub", "onnx", "safetensors", "tokenizers")


def missing_extra(purpose: str, extra: str, libraries: Iterable[str]) -> str | None:
    """What to tell a user who lacks one of `libraries`."""
    if missing := [library for library in libraries if not find_spec(library)]:
        return (
            f"{purpose} needs {', '.join(missing)}. "
            f"Install the extra: pip install 'guardrail-stream[{extra}]'"
        )
    return None

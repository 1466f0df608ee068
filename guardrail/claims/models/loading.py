"""Load the two models, once a process."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tokenizers import CompiledTokenizer, Tokenizer

from guardrail.claims.errors import ClaimsError
from guardrail.claims.models import deberta
from guardrail.claims.models.running import Embedder, Entailment
from guardrail.inference.files import (
    READY_GRAPHS,
    WEIGHTS,
    converted,
    first_of,
    model_folder,
    read_config,
)
from guardrail.inference.sessions import open_session

_TOKENIZER = "tokenizer.json"
_EMBEDDING_GRAPHS = ("onnx/model_quantized.onnx", *READY_GRAPHS)


@cache
def load_entailment(model: str) -> Entailment:
    with _reported("entailment", model):
        folder = model_folder(model, (WEIGHTS, *READY_GRAPHS), [_TOKENIZER], _labels)
        labels, config = _labels(folder), read_config(folder)
        graph: Path | bytes | None = first_of(folder, READY_GRAPHS)
        if (weights := first_of(folder, [WEIGHTS])) and deberta.is_supported(config):
            recipe = (deberta.VERSION, config)
            graph = converted("nli", weights, recipe, lambda: deberta.build_graph(config, weights))
        if not graph:
            raise ValueError(f"it is neither DeBERTa-v3 with a {WEIGHTS}, nor has it a model.onnx.")
        return Entailment(open_session(graph), _tokenizer(folder), labels)


@cache
def load_embedder(model: str) -> Embedder:
    with _reported("embedding", model):
        folder = model_folder(model, _EMBEDDING_GRAPHS, [_TOKENIZER], read_config)
        if not (graph := first_of(folder, _EMBEDDING_GRAPHS)):
            raise ValueError("it has no model.onnx.")
        return Embedder(open_session(graph), _tokenizer(folder))


@contextmanager
def _reported(purpose: str, model: str) -> Iterator[None]:
    try:
        yield
    # onnxruntime, safetensors and the hub's client raise types with no closer common base.
    except Exception as error:
        why = f"it has no {error}." if isinstance(error, KeyError) else error
        raise ClaimsError("model", f"Can't load the {purpose} model {model!r}: {why}") from error


def _labels(folder: Path) -> list[int]:
    """Which outputs mean entailment, neutral and contradiction."""
    named = {name.lower(): int(index) for index, name in read_config(folder)["id2label"].items()}
    if set(named) != {"entailment", "neutral", "contradiction"}:
        raise ValueError("its labels are not entailment, neutral and contradiction.")
    return [named["entailment"], named["neutral"], named["contradiction"]]


def _tokenizer(folder: Path) -> CompiledTokenizer:
    if not (path := first_of(folder, [_TOKENIZER])):
        raise ValueError(f"it has no {_TOKENIZER}.")
    return Tokenizer.from_file(str(path)).compile()

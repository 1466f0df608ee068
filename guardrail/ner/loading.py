"""From a model's name or folder to a running tagger: download, convert once, load."""

import hashlib
import json
import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnxruntime  # type: ignore[import-untyped, unused-ignore]
from huggingface_hub import snapshot_download

from guardrail.ner import graph
from guardrail.ner.tagger import Tagger
from guardrail.ner.wordpiece import WordPieces
from guardrail.text.errors import ModelError

_WEIGHTS = "model.safetensors"
_READY_GRAPHS = ("model.onnx", "onnx/model.onnx")
_VOCABULARIES = ("vocab.txt", "tokenizer.json")
_DESCRIPTIONS = ("config.json", "tokenizer_config.json", *_VOCABULARIES)


def load_tagger(model: str) -> Tagger:
    try:
        folder = Path(model).expanduser()
        if not folder.is_dir():
            folder = _download(model)
        config = _config(folder)
        labels = [config["id2label"][str(index)] for index in range(len(config["id2label"]))]
        longest = config.get("max_position_embeddings", 512)
        return Tagger(_session(folder, config), _word_pieces(folder), labels, longest)
    except KeyError as error:
        raise ModelError(
            f"Can't load the name model {model!r}: it has no {error}. "
            "It must be a BERT or DistilBERT model for token classification."
        ) from error
    # onnxruntime, safetensors and the hub's client raise types with no closer common base.
    except Exception as error:
        raise ModelError(f"Can't load the name model {model!r}: {error}") from error


def _download(model: str) -> Path:
    def fetch(*files: str, offline: bool = False) -> Path:
        return Path(snapshot_download(model, allow_patterns=list(files), local_files_only=offline))

    for weights in (_WEIGHTS, *_READY_GRAPHS):
        with suppress(OSError, ValueError):
            folder = fetch("config.json", weights, offline=True)
            needed = (["config.json"], [weights], _VOCABULARIES)
            if all(any((folder / name).is_file() for name in names) for names in needed):
                return folder
    try:
        folder = fetch(*_DESCRIPTIONS)
    except Exception as error:
        raise ValueError(
            f"it is not a folder, and Hugging Face did not supply it ({type(error).__name__}). "
            "Check the name and the network, or give a folder that holds the model."
        ) from error
    _config(folder)  # refuses another architecture before its weights are fetched
    folder = fetch(_WEIGHTS)
    return folder if (folder / _WEIGHTS).is_file() else fetch(*_READY_GRAPHS)


def _config(folder: Path) -> dict[str, Any]:
    if not (config := _json(folder / "config.json")):
        raise ValueError("it has no config.json.")
    if (architecture := config.get("model_type")) not in graph.ARCHITECTURES:
        raise ValueError(
            f"its architecture is {architecture!r}, and only BERT and DistilBERT are supported."
        )
    return config


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _word_pieces(folder: Path) -> WordPieces:
    if (listing := folder / "vocab.txt").is_file():
        pieces = listing.read_text("utf-8").split("\n")
        vocabulary = {piece: index for index, piece in enumerate(pieces) if piece}
    elif tokenizer := _json(folder / "tokenizer.json"):
        vocabulary = tokenizer["model"]["vocab"]
    else:
        raise ValueError("it has neither vocab.txt nor tokenizer.json.")
    settings = _json(folder / "tokenizer_config.json")
    return WordPieces(vocabulary, uncased=settings.get("do_lower_case", "A" not in vocabulary))


def _session(folder: Path, config: dict[str, Any]) -> onnxruntime.InferenceSession:
    ready = [folder / name for name in _READY_GRAPHS if (folder / name).is_file()]
    if not ready and not (folder / _WEIGHTS).is_file():
        raise ValueError(f"it has neither {_WEIGHTS} nor model.onnx.")
    options = onnxruntime.SessionOptions()
    # One core, like the rest of a worker, unless the user grants more.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 1
    source = ready[0] if ready else _converted(folder / _WEIGHTS, config)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _converted(weights: Path, config: dict[str, Any]) -> Path | bytes:
    """The stored graph for these weights, or the graph itself where it can't be stored."""
    status = weights.stat()
    identity = (graph.VERSION, str(weights.resolve()), status.st_size, status.st_mtime_ns, config)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "guardrail"
    stored = cache / f"ner-{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.onnx"
    if os.path.isfile(stored):
        return stored
    built = graph.build_graph(config, weights)
    try:
        _write_atomically(stored, built)
    except OSError:
        return built
    return stored


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)

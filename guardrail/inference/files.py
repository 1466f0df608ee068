"""From a model's name or folder to a graph: download it, and convert it once."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from guardrail.files.cache import cache_folder
from guardrail.files.writing import write_atomically

WEIGHTS = "model.safetensors"
# The default models are the ones that were measured. Any other is taken from its main branch.
REVISIONS = {
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
}
READY_GRAPHS = ("model.onnx", "onnx/model.onnx")


def model_folder(
    model: str,
    weights: Sequence[str],
    vocabularies: Sequence[str],
    vet: Callable[[Path], object],
) -> Path:
    """The folder that `model` names, or its download, with the first of `weights` that it has.

    `vet` sees the small files, and may refuse the model before its weights are fetched.
    """
    if (folder := Path(model).expanduser()).is_dir():
        return folder

    def fetch(*files: str, offline: bool = False) -> Path:
        wanted: dict[str, Any] = {"revision": REVISIONS.get(model), "allow_patterns": list(files)}
        return Path(snapshot_download(model, **wanted, local_files_only=offline))

    for name in weights:
        with suppress(OSError, ValueError):
            folder = fetch("config.json", name, offline=True)
            if all(first_of(folder, names) for names in (["config.json"], [name], vocabularies)):
                return folder
    try:
        folder = fetch("config.json", "tokenizer_config.json", *vocabularies)
    except Exception as error:
        raise ValueError(
            f"it is not a folder, and Hugging Face did not supply it ({type(error).__name__}). "
            "Check the name and the network, or give a folder that holds the model."
        ) from error
    vet(folder)
    for name in weights:
        if first_of(folder := fetch(name), [name]):
            break
    return folder


def first_of(folder: Path, names: Sequence[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def read_config(folder: Path) -> dict[str, Any]:
    if not (config := read_json(folder / "config.json")):
        raise ValueError("it has no config.json.")
    return config


def converted(kind: str, weights: Path, recipe: object, build: Callable[[], bytes]) -> Path | bytes:
    """The stored graph for these weights, or the graph itself where it can't be stored.

    `recipe` is whatever else the graph depends on.
    """
    status = weights.stat()
    identity = (recipe, str(weights.resolve()), status.st_size, status.st_mtime_ns)
    cache = cache_folder()
    stored = cache / f"{kind}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.onnx"
    if os.path.isfile(stored):
        return stored
    built = build()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        write_atomically(stored, built)
    except OSError:
        return built
    return stored

"""The model file: a NumPy archive of plain arrays, with no pickle and no text."""

import io
import zipfile
import zlib
from functools import cache
from importlib.resources import files
from typing import get_args

import numpy as np

from guardrail.detectors.injection.findings import Channel
from guardrail.detectors.injection.learned.features import (
    CONCEPT_SLOTS,
    MOST_CONCEPTS,
    TABLE_SIZE,
    Concepts,
)
from guardrail.detectors.injection.learned.model import ChannelModel, Model
from guardrail.errors import ModelError

_FORMAT = 1
_LARGEST_UNPACKED = 16 * 1024 * 1024
_CHANNELS: tuple[Channel, ...] = get_args(Channel)


def load_model(name: str) -> Model:
    """The model that ships, for "builtin", or else the one in the file of that name."""
    if name == "builtin":
        return _builtin()
    try:
        with open(name, "rb") as file:
            return _parse(file.read(_LARGEST_UNPACKED), name)
    except OSError as error:
        raise ModelError(f"injection model {name}: {error.strerror}") from None


def to_bytes(model: Model) -> bytes:
    heads = [model.heads[channel] for channel in _CHANNELS]
    slots, numbers = zip(*sorted(model.concepts.by_slot.items()), strict=True)
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        format=np.array(_FORMAT, "<i4"),
        tables=np.array([head.table for head in heads]),
        evidence=np.array([head.evidence for head in heads]),
        scales=np.array([head[2:] for head in heads], "<f8"),
        concept_slots=np.array(slots, "<u4"),
        concepts=np.array(numbers, np.uint8),
    )
    return buffer.getvalue()


@cache
def _builtin() -> Model:
    return _parse(files(__package__).joinpath("model.npz").read_bytes(), "builtin")


def _parse(data: bytes, name: str) -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _LARGEST_UNPACKED:
                raise ValueError
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            if int(arrays["format"]) > _FORMAT:
                raise ModelError(f"injection model {name}: written by a later release; upgrade")
            slots, numbers = arrays["concept_slots"], arrays["concepts"]
            tables, evidence, scales = arrays["tables"], arrays["evidence"], arrays["scales"]
        heads = {
            channel: ChannelModel(tables[index], evidence[index], *scales[index].tolist())
            for index, channel in enumerate(_CHANNELS)
        }
        if not (
            (tables.shape[1:], tables.dtype) == ((TABLE_SIZE,), np.int8)
            and (evidence.shape, evidence.dtype) == (tables.shape, np.uint8)
            and tables.flags.c_contiguous
            and (slots.dtype.kind, numbers.dtype.kind) == ("u", "u")
            and slots.max() < CONCEPT_SLOTS
            and numbers.max() <= MOST_CONCEPTS
            and np.isfinite(scales).all()
            and all(head.unit > 0 and head.flag < head.block for head in heads.values())
        ):
            raise ValueError
        concepts = Concepts(dict(zip(slots.tolist(), numbers.tolist(), strict=True)))
    except ModelError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        MemoryError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        raise ModelError(
            f"injection model {name}: not a file that `guardrail train` wrote"
        ) from None
    return Model(concepts, heads)

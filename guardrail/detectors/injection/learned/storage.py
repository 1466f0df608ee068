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
from guardrail.detectors.injection.learned.model import BANDS, Band, Head, HeadModel, Model
from guardrail.errors import ModelError

_FORMAT = 1
_LARGEST_UNPACKED = 16 * 1024 * 1024
_CHANNELS: tuple[Channel, ...] = get_args(Channel)
_HEADS: tuple[Head, ...] = get_args(Head)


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
    heads = [model.heads[name] for name in _HEADS]
    slots, numbers = zip(*sorted(model.concepts.by_slot.items()), strict=True)
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        format=np.array(_FORMAT, "<i4"),
        tables=np.array([head.table for head in heads]),
        evidence=np.array([head.evidence for head in heads]),
        scales=np.array([head[2:] for head in heads], "<f8"),
        bands=np.array([model.bands[channel] for channel in _CHANNELS], "<f8"),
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
            stored = arrays["bands"].tolist() if "bands" in arrays else None
        heads = {
            head: HeadModel(tables[index], evidence[index], *scales[index].tolist())
            for index, head in enumerate(_HEADS)
        }
        # A model with no bands decides alone on the channels that it was trained for.
        bands = dict(BANDS)
        for own, head in heads.items():
            bands[own] = Band(head.flag, head.flag)
        if stored is not None:
            bands = {it: Band(*band) for it, band in zip(_CHANNELS, stored, strict=True)}
        if not (
            (tables.shape[1:], tables.dtype) == ((TABLE_SIZE,), np.int8)
            and (evidence.shape, evidence.dtype) == (tables.shape, np.uint8)
            and tables.flags.c_contiguous
            and (slots.dtype.kind, numbers.dtype.kind) == ("u", "u")
            and slots.max() < CONCEPT_SLOTS
            and numbers.max() <= MOST_CONCEPTS
            and np.isfinite(scales).all()
            and all(band.doubtful <= band.sure for band in bands.values())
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
    return Model(concepts, heads, bands)

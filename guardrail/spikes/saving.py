"""A detector as the rows of a table: a head, and for each measure up to 256 shards of tenants."""

import base64
import struct
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from guardrail.config.monitor import SpikeSettings
from guardrail.spikes.alerts import SpikeAlert
from guardrail.spikes.detector import BlockState, Reached, SpikeDetector
from guardrail.spikes.flags import FlagShare
from guardrail.spikes.measure import Measure
from guardrail.spikes.series import Series

HEAD = b"/head"
_TENANTS_A_SAVE = 3000


class Checkpoint(BaseModel):
    """This is the last record of the audit topic that a detector has taken."""

    partition: int = 0
    offset: int = -1
    timestamp: int = 0


class BaselineHead(BaseModel):
    """This row of the baselines topic holds all of a detector's state but its tenants."""

    v: Literal[1] = 1
    bookmark: Checkpoint
    series: str
    now: float
    hot_at: float
    reached: dict[int, Reached]
    alert: SpikeAlert | None
    block_series: str | None = None
    block_state: BlockState | None = None
    flags: FlagShare = Field(default_factory=FlagShare)


class _Shard(BaseModel):
    v: Literal[1] = 1
    tenants: dict[str, str]


def rows(detector: SpikeDetector, bookmark: Checkpoint) -> dict[bytes, bytes]:
    """The head, and some of the shards that have changed."""
    name = detector.pipeline.encode()
    found = {
        prefix + shard.encode(): _Shard(tenants=tenants).model_dump_json().encode()
        for prefix, measure in _measures(detector).items()
        for shard, tenants in measure.tenants.changes(_TENANTS_A_SAVE)
    }
    head = BaselineHead(
        bookmark=bookmark,
        series=_encoded(detector.injections.series),
        now=detector.now,
        hot_at=detector.hot_at,
        reached=detector.reached,
        alert=detector.spike,
        block_series=_encoded(detector.blocks.series),
        block_state=detector.block_state,
        flags=detector.flags,
    )
    return found | {name + HEAD: head.model_dump_json().encode()}


def restored(
    pipeline: str, settings: SpikeSettings, row: Callable[[bytes], bytes | None]
) -> tuple[SpikeDetector, Checkpoint]:
    """Raises ValueError if a row is in a format that we don't know."""
    detector, name = SpikeDetector(pipeline, settings), pipeline.encode()
    if not (saved := row(name + HEAD)):
        return detector, Checkpoint()
    head = BaselineHead.model_validate_json(saved)
    detector.injections.series = _decoded(head.series)
    if head.block_series is not None:
        detector.blocks.series = _decoded(head.block_series)
    detector.now, detector.hot_at = head.now, head.hot_at
    detector.reached, detector.spike = head.reached, head.alert
    detector.block_state, detector.flags = head.block_state, head.flags
    for prefix, measure in _measures(detector).items():
        for shard in map("{:02x}".format, range(256)):
            if saved := row(prefix + shard.encode()):
                measure.tenants.restore(shard, _Shard.model_validate_json(saved).tenants)
    return detector, head.bookmark


def _measures(detector: SpikeDetector) -> dict[bytes, Measure]:
    """Return each measure by the start of its shards' keys."""
    name = detector.pipeline.encode()
    return {name + b"/": detector.injections, name + b"/blocks-": detector.blocks}


def _encoded(series: Series) -> str:
    return base64.b64encode(series.pack()).decode()


def _decoded(text: str) -> Series:
    try:
        return Series.unpack(base64.b64decode(text))
    except struct.error:
        raise ValueError("a series is cut short") from None

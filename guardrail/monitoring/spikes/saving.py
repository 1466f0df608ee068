"""A detector as the rows of a table: a head, and up to 256 shards of tenants."""

import base64
import struct
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from guardrail.config.monitor import SpikeSettings
from guardrail.monitoring.alerts import SpikeAlert
from guardrail.monitoring.spikes.detector import Detector, Reached
from guardrail.monitoring.spikes.series import Series

HEAD = b"/head"
_TENANTS_A_SAVE = 3000


class Bookmark(BaseModel):
    """The last record of the audit topic that a detector has taken."""

    partition: int = 0
    offset: int = -1
    timestamp: int = 0


class Head(BaseModel):
    v: Literal[1] = 1
    bookmark: Bookmark
    series: str
    now: float
    hot_at: float
    reached: dict[int, Reached]
    alert: SpikeAlert | None


class _Shard(BaseModel):
    v: Literal[1] = 1
    tenants: dict[str, str]


def rows(detector: Detector, bookmark: Bookmark) -> dict[bytes, bytes]:
    """The head, and some of the shards that have changed."""
    name = detector.pipeline.encode()
    found = {
        name + b"/" + shard.encode(): _Shard(tenants=tenants).model_dump_json().encode()
        for shard, tenants in detector.tenants.changes(_TENANTS_A_SAVE)
    }
    head = Head(
        bookmark=bookmark,
        series=base64.b64encode(detector.series.pack()).decode(),
        now=detector.now,
        hot_at=detector.hot_at,
        reached=detector.reached,
        alert=detector.alert,
    )
    return found | {name + HEAD: head.model_dump_json().encode()}


def restored(
    pipeline: str, settings: SpikeSettings, row: Callable[[bytes], bytes | None]
) -> tuple[Detector, Bookmark]:
    """Raises ValueError if a row is in a format that we don't know."""
    detector, name = Detector(pipeline, settings), pipeline.encode()
    if not (saved := row(name + HEAD)):
        return detector, Bookmark()
    head = Head.model_validate_json(saved)
    try:
        detector.series = Series.unpack(base64.b64decode(head.series))
    except struct.error:
        raise ValueError("a series is cut short") from None
    detector.now, detector.hot_at = head.now, head.hot_at
    detector.reached, detector.alert = head.reached, head.alert
    for shard in map("{:02x}".format, range(256)):
        if saved := row(name + b"/" + shard.encode()):
            detector.tenants.restore(shard, _Shard.model_validate_json(saved).tenants)
    return detector, head.bookmark

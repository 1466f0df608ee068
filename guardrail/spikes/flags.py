"""Open and resolve the alert that a pipeline flags nearly everything. It needs no baseline."""

from dataclasses import dataclass, field
from typing import NamedTuple

from guardrail.config.monitor import SpikeSettings
from guardrail.spikes.alerts import MostlyFlaggedAlert, alert_id
from guardrail.spikes.measure import NAMED, top_reasons
from guardrail.spikes.reports import Hits, OffsetRangeCounts

_FEWEST_RECORDS = 200
_BUCKETS = 30
# Less is needed to stay open than to open, or the alert would flap.
_STAYS_OPEN = 0.8
# A pause in the traffic mends nothing, so it takes this many windows to resolve the alert.
_SILENT_WINDOWS = 5
# The cause may outlast the retention of the alerts topic, which is all that the console reads.
_REPEAT_SECONDS = 86_400


class _Bucket(NamedTuple):
    start: float
    records: int
    flagged: int


@dataclass(slots=True)
class FlagShare:
    """It follows the share of recent records that are injections.

    A resent turn counts each time.
    """

    # The last window, and as much before it as makes `_FEWEST_RECORDS`.
    buckets: list[_Bucket] = field(default_factory=list)
    hot_at: float = 0
    alert: MostlyFlaggedAlert | None = None

    def take(
        self,
        pipeline: str,
        now: float,
        stretches: list[OffsetRangeCounts],
        settings: SpikeSettings,
        *,
        may_open: bool,
        with_blocks: bool,
    ) -> MostlyFlaggedAlert | None:
        """Return the alert if it opens, resolves or is due to be repeated."""
        seconds = settings.window_seconds
        flags = [it for each in stretches for it in (each.hits if with_blocks else each.flags)]
        passed = sum(each.records - sum(it.records for it in each.hits) for each in stretches)
        flagged = sum(each.records for each in flags)
        self._add(_Bucket(now, passed + flagged, flagged), seconds)
        records, flagged = self._totals()
        least = settings.flagged_share * (_STAYS_OPEN if self.alert else 1)
        is_high = records >= _FEWEST_RECORDS and flagged >= least * records
        if is_high and flags:
            self.hot_at = now
            if self.alert is None and may_open:
                self.alert = self._opening(pipeline, now, flags)
                return self.alert
            if self.alert and now - self.alert.at / 1000 >= _REPEAT_SECONDS:
                self.alert = self.alert.model_copy(update={"at": round(now * 1000)})
                return self.alert
        elif self.alert and now - self.hot_at >= seconds * (_SILENT_WINDOWS if is_high else 1):
            alert, self.alert, self.buckets = self.alert, None, []
            return alert.resolved(now)
        return None

    def _add(self, new: _Bucket, seconds: float) -> None:
        buckets = self.buckets
        if new.records <= 0:
            return
        if buckets and new.start < buckets[-1].start + seconds / _BUCKETS:
            start, records, flagged = buckets.pop()
            new = _Bucket(start, records + new.records, flagged + new.flagged)
        buckets.append(new)
        spare = self._totals()[0] - _FEWEST_RECORDS
        while buckets[0].start <= new.start - seconds and buckets[0].records <= spare:
            spare -= buckets.pop(0).records

    def _totals(self) -> tuple[int, int]:
        buckets = self.buckets
        return sum(each.records for each in buckets), sum(each.flagged for each in buckets)

    def _opening(self, pipeline: str, now: float, flags: list[Hits]) -> MostlyFlaggedAlert:
        (records, flagged), at = self._totals(), round(now * 1000)
        return MostlyFlaggedAlert(
            id=alert_id(pipeline, at, "flags"),
            pipeline=pipeline,
            at=at,
            started_at=at,
            records=records,
            flagged=flagged,
            reasons=top_reasons(flags),
            examples=tuple(each.id for each in flags[-NAMED:]),
        )

"""One pipeline's or tenant's share of hits: a window of buckets, and a fading baseline."""

import math
import struct
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from guardrail.config.monitor import SpikeSettings

# With fewer records than this behind it, a baseline says too little.
COLD_RECORDS = 200
# In windows: the baseline's half-life, and how long a rise is kept out of it.
_MEMORY = 60
_FULL_BUCKET = 50
_HEAD = struct.Struct("<dddddd")
_BUCKET = struct.Struct("<dff")


class Bucket(NamedTuple):
    start: float
    records: float
    hits: float


class BaselineRate(NamedTuple):
    records: float
    share: float


class Rise(NamedTuple):
    """A rise is a run of recent records with far more hits than usual."""

    since: float
    records: float
    hits: float
    usual: float


class Rules(NamedTuple):
    """It decides by the settings whether some counts are a rise."""

    settings: SpikeSettings
    buckets: int
    # The least G statistic that counts. Chance alone gives 24 about once in two million looks.
    evidence: float


@dataclass(slots=True)
class Baseline:
    records: float = 0
    hits: float = 0
    # The same, with every bucket cut down to `_FULL_BUCKET` records.
    even_records: float = 0
    even_hits: float = 0

    def plus(self, bucket: Bucket) -> "Baseline":
        scale = min(1, _FULL_BUCKET / bucket.records)
        return Baseline(
            self.records + bucket.records,
            self.hits + bucket.hits,
            self.even_records + bucket.records * scale,
            self.even_hits + bucket.hits * scale,
        )

    def faded(self, kept: float) -> "Baseline":
        # A quiet series keeps what little it knows.
        kept = max(kept, min(1, 2 * COLD_RECORDS / (self.records or 1)))
        return Baseline(
            self.records * kept, self.hits * kept, self.even_records * kept, self.even_hits * kept
        )

    @property
    def usual(self) -> BaselineRate:
        """A surge of clean traffic dilutes the share of records, but not the share over time."""
        if not self.records:
            return BaselineRate(0, 0)
        return BaselineRate(
            self.records, max(self.hits / self.records, self.even_hits / self.even_records)
        )


@dataclass(slots=True)
class Series:
    """A series holds the recent counts of a pipeline or a tenant, and their baseline."""

    baseline: Baseline = field(default_factory=Baseline)
    faded_at: float = 0
    # When the rise that is going on began; 0 if there is none.
    hot_since: float = 0
    window: list[Bucket] = field(default_factory=list)

    def add(
        self, at: float, records: float, hits: float, rules: Rules, apart: bool = False
    ) -> None:
        """`at` is in seconds, and never goes back. `apart` starts a bucket before its time."""
        seconds, window = rules.settings.window_seconds, self.window
        while window and window[0].start <= at - seconds:
            bucket = window.pop(0)
            if not self.hot_since or bucket.start > self.hot_since + _MEMORY * seconds:
                self._learn(bucket, seconds)
        if not window:
            # No rise outlasts a window of silence.
            self.hot_since = 0
        if window and not apart and at < window[-1].start + seconds / rules.buckets:
            start, records_before, hits_before = window[-1]
            window[-1] = Bucket(start, records_before + records, hits_before + hits)
        elif records:
            window.append(Bucket(at, records, hits))

    def judge(self, rules: Rules, others: BaselineRate | None = None) -> Rise | None:
        """The rise that is going on. `others` stands in while our own baseline is cold."""
        settings = rules.settings
        records, hits = self.recent
        if self.hot_since:
            # Less is needed to stay hot than to become so, or an alert would flap.
            usual = _or_others(self.baseline.usual, others).share
            if hits >= max(settings.min_injections / 2, records * usual * settings.factor**0.5):
                return Rise(self.hot_since, records, hits, usual)
            self.hot_since = 0
        # Each tail of the window is held against all that came before it.
        earlier, best, strongest = self.baseline, None, rules.evidence
        for bucket in self.window:
            if hits < settings.min_injections:
                break
            before = _or_others(earlier.usual, others)
            is_higher = hits >= records * before.share * settings.factor
            if is_higher and before.records >= COLD_RECORDS:
                evidence = _g_statistic(records, hits, before)
                if evidence >= strongest:
                    best, strongest = Rise(bucket.start, records, hits, before.share), evidence
            earlier = earlier.plus(bucket)
            records, hits = records - bucket.records, hits - bucket.hits
        if best:
            while self.window[0].start < best.since:
                self._learn(self.window.pop(0), settings.window_seconds)
            self.hot_since = best.since
        return best

    def is_new(self, at: float, rules: Rules) -> bool:
        """Whether it is cold but for what has come within one bucket's time."""
        moment = at - rules.settings.window_seconds / rules.buckets
        earlier = sum(each.records for each in self.window if each.start <= moment)
        return self.baseline.records + earlier < COLD_RECORDS

    @property
    def recent(self) -> tuple[float, float]:
        """The records and the hits in the window."""
        return sum(each.records for each in self.window), sum(each.hits for each in self.window)

    def usual_before(self, moment: float) -> BaselineRate:
        baseline = self.baseline
        for bucket in self.window:
            if bucket.start < moment and not self.hot_since:
                baseline = baseline.plus(bucket)
        return baseline.usual

    def pack(self) -> bytes:
        known = self.baseline
        numbers = known.records, known.hits, known.even_records, known.even_hits
        head = _HEAD.pack(*numbers, self.faded_at, self.hot_since)
        return head + b"".join(_BUCKET.pack(*each) for each in self.window)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        *known, faded_at, hot_since = _HEAD.unpack_from(data)
        window = list(map(Bucket._make, _BUCKET.iter_unpack(data[_HEAD.size :])))
        return cls(Baseline(*known), faded_at, hot_since, window)

    def _learn(self, bucket: Bucket, window_seconds: float) -> None:
        age = max(0, bucket.start - self.faded_at) / (_MEMORY * window_seconds)
        self.baseline = self.baseline.faded(0.5**age).plus(bucket)
        self.faded_at = bucket.start


def _or_others(own: BaselineRate, others: BaselineRate | None) -> BaselineRate:
    if others is None or own.records >= COLD_RECORDS:
        return own
    # A handful of records must not make a high share usual: the rise itself may start with them.
    excess = max(0, own.share - others.share) * own.records / COLD_RECORDS
    return BaselineRate(others.records, others.share + excess)


def _g_statistic(records: float, hits: float, before: BaselineRate) -> float:
    """How badly one share explains both samples."""

    def likelihood(size: float, some: float) -> float:
        return sum(part * math.log(part / size) for part in (some, size - some) if part > 0)

    earlier_hits = before.records * before.share
    apart = likelihood(records, hits) + likelihood(before.records, earlier_hits)
    return 2 * (apart - likelihood(records + before.records, hits + earlier_hits))

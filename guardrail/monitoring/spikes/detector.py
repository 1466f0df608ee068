"""Open and resolve one pipeline's spike alert."""

from collections import Counter, deque
from hashlib import blake2b
from typing import NamedTuple

from guardrail.config.monitor import SpikeSettings
from guardrail.monitoring.alerts import SpikeAlert
from guardrail.monitoring.reports import PIECE_RECORDS, Counts, Hits, Stretch
from guardrail.monitoring.spikes.series import Rise, Rules, Series
from guardrail.monitoring.spikes.tenants import Tenants

_MOST_MARKS = 50_000
_MOST_EVIDENCE = 5000
_NAMED = 5
# Marks are not saved, so for this many windows after a start, a resent turn is only remembered.
_LEARNING_WINDOWS = 5
_INSTANT = 0.001


class Reached(NamedTuple):
    offset: int
    at: float


class Detector:
    def __init__(self, pipeline: str, settings: SpikeSettings) -> None:
        self.pipeline = pipeline
        self.series = Series()
        self.tenants = Tenants()
        self.alert: SpikeAlert | None = None
        self.now = self.hot_at = 0.0
        # For each source partition, the last offset that was counted.
        self.reached: dict[int, Reached] = {}
        self._settings = settings
        self._rules = Rules(settings, buckets=30, evidence=24)
        # There are many tenants, so each needs more to be believed.
        self._tenant_rules = Rules(settings, buckets=6, evidence=32)
        self._marks: dict[int, None] = {}
        self._learning_until: float | None = None
        self._evidence: deque[tuple[float, Hits]] = deque(maxlen=_MOST_EVIDENCE)

    def take(self, report: Counts, clock: float) -> SpikeAlert | None:
        """The alert that opens or resolves with this report. `clock` is the time of day."""
        settings = self._settings
        # A relay whose clock is far ahead must not stop time for the others.
        now = self.now = max(self.now, min(report.at / 1000, clock + 1))
        if self._learning_until is None:
            self._learning_until = now + _LEARNING_WINDOWS * settings.window_seconds
        stretches = list(filter(self._is_news, report.stretches))
        if stretches and self.series.is_new(now, self._rules):
            # A first burst has no past but its own beginning.
            hits = [new for each in stretches for new in self._add([each], self._is_piece_full())]
        else:
            hits = self._add(stretches)
        now, whole = self.now, self.series.judge(self._rules)
        tenants = self._count_tenants(stretches, hits)
        if (whole and hits) or tenants:
            self.hot_at = now
            if self.alert is None and clock - now <= settings.max_delay_seconds:
                self.alert = self._opening(whole, tenants)
                return self.alert
        elif self.alert and now - self.hot_at >= settings.window_seconds:
            alert, self.alert = self.alert, None
            return alert.model_copy(update={"status": "resolved", "at": round(now * 1000)})
        return None

    def _add(self, stretches: list[Stretch], apart: bool = False) -> list[Hits]:
        """Returns the injections that count."""
        self.now += _INSTANT * apart
        hits = [new for each in stretches for found in each.hits if (new := self._new(found))]
        self._evidence += ((self.now, each) for each in hits)
        records, injections = (sum(each.records for each in some) for some in (stretches, hits))
        self.series.add(self.now, records, min(injections, records), self._rules, apart)
        return hits

    def _is_piece_full(self) -> bool:
        return bool(self.series.window) and self.series.window[-1].records >= PIECE_RECORDS

    def _is_news(self, stretch: Stretch) -> bool:
        if stretch.partition is None:
            return True
        known = self.reached.get(stretch.partition)
        # After this long a replay is known by its timestamps, and the topic may be a new one.
        if known and self.now - known.at > self._settings.max_delay_seconds:
            known = None
        if not known or stretch.last > known.offset:
            self.reached[stretch.partition] = Reached(stretch.last, self.now)
        return not known or stretch.first > known.offset

    def _new(self, hits: Hits) -> Hits | None:
        is_known = self._marks.pop(hits.mark, True) is None
        self._marks[hits.mark] = None
        if len(self._marks) > _MOST_MARKS:
            self._marks = dict.fromkeys(list(self._marks)[_MOST_MARKS // 10 :])
        if not hits.resent:
            return hits
        is_learning = self.now < (self._learning_until or 0)
        return None if is_known or is_learning else hits._replace(records=1)

    def _count_tenants(self, stretches: list[Stretch], hits: list[Hits]) -> dict[str, Rise]:
        records: Counter[str] = Counter()
        injections: Counter[str | None] = Counter()
        for stretch in stretches:
            records.update(stretch.tenants)
        for each in hits:
            injections[each.tenant] += each.records
        rises, rules = {}, self._tenant_rules
        for tenant, count in records.items():
            series = self.tenants.get(tenant)
            series.add(self.now, count, injections[tenant], rules)
            if series.window and (injections[tenant] or series.hot_since):
                others = self.series.usual_before(series.window[0].start)
                if (rise := series.judge(rules, others)) and injections[tenant]:
                    rises[tenant] = rise
            self.tenants.put(tenant, series, self._settings.max_tenants)
        return rises

    def _opening(self, whole: Rise | None, rises: dict[str, Rise]) -> SpikeAlert:
        rise = whole or max(rises.values(), key=lambda each: each.hits)
        behind = [
            hits
            for at, hits in self._evidence
            if at >= rise.since and (whole or hits.tenant in rises)
        ]
        tenants: Counter[str] = Counter()
        reasons: Counter[str] = Counter()
        for hits in behind:
            reasons.update(dict.fromkeys(hits.groups, hits.records))
            if hits.tenant:
                tenants[hits.tenant] += hits.records
        started_at = round(rise.since * 1000)
        # The same after a crash, so that a repeat can be told from a new alert.
        name = f"{self.pipeline}/{started_at}".encode(errors="replace")
        return SpikeAlert(
            id=blake2b(name, digest_size=16).hexdigest(),
            pipeline=self.pipeline,
            at=round(self.now * 1000),
            started_at=started_at,
            scope="pipeline" if whole else "tenants",
            records=round(rise.records),
            injections=round(rise.hits),
            baseline=rise.usual,
            tenants=dict(tenants.most_common(_NAMED)),
            reasons=dict(reasons.most_common(_NAMED)),
            tenant_count=len(tenants),
            examples=tuple(each.id for each in behind[-_NAMED:]),
        )
